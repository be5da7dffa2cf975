# How many participants do I need, if reaction times are skewed and stress is one Likert item?
#   corrpower solve examples/sample-size.yaml --power 0.8
name: sample size
tests: [pearson, spearman]
scenarios:
  - model: bivariate
    r: [0.3, 0.5]
    distribution: {y: lognormal}
    likert: {x: 5}
