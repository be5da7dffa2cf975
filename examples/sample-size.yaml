# How many participants do I need?
#   corrpower solve examples/sample-size.yaml --power 0.8
name: sample size
tests: [pearson]
scenarios:
  - model: bivariate
    rho: [0.1, 0.3, 0.5]
