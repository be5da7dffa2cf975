# A share of the pairs comes from a normal distribution that is three times as wide.
#   corrpower run examples/designs/contaminated-normal.yaml
name: contaminated normal
n: 50
replicates: 2000
nulls: matched
tests: [pearson, spearman, winsorized]
scenarios:
  - model: formulas
    draw: {a: normal, b: normal, u: uniform}
    parameters: {rho: 0.3, share: [0, 0.1]}
    x: a * (1 + 2 * (u < share))
    y: (rho * a + sqrt(1 - rho^2) * b) * (1 + 2 * (u < share))
