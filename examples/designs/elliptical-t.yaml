# A bivariate t with 8 degrees of freedom. X and Y share a divisor, so at rho = 0 they are
# uncorrelated but dependent.
#   corrpower run examples/designs/elliptical-t.yaml
name: elliptical t
hypothesis: zero_correlation
n: [30, 200]
replicates: 2000
tests: [pearson, pearson_studentized]
scenarios:
  - model: formulas
    draw: {a: normal, b: normal, w: {name: chi_square, df: 8}}
    parameters: {rho: [0, 0.5]}
    x: a / sqrt(w / 8)
    y: (rho * a + sqrt(1 - rho^2) * b) / sqrt(w / 8)
