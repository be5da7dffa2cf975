# A relationship of my own, over a range of my own.
#   corrpower run examples/formula.yaml
name: formula
replicates: 2000
n: [30, 100]
tests: [pearson, dcor, xi]
scenarios:
  - {model: signal_noise, relationship: mean_independence}
  - model: signal_noise
    relationship: ["x**3 - x", "max(x, 0)"]
    x_distribution: {name: uniform, loc: -1.3, scale: 2.6}
    strength: 0.2
