# Clayton's copula with normal margins: low values go together more closely than high ones.
# Kendall's tau is theta / (theta + 2).
#   corrpower run examples/designs/clayton.yaml
name: Clayton copula
n: 30
replicates: 2000
tests: [pearson, spearman, kendall]
scenarios:
  - model: formulas
    draw: {u: uniform, v: uniform}
    parameters: {theta: [0.5, 2]}
    x: qnorm(u)
    y: qnorm((1 + u^-theta * (v^(-theta / (1 + theta)) - 1))^(-1 / theta))
