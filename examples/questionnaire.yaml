# My data are not normal: what do unreliable five-point items, a ceiling or one outlier cost?
#   corrpower run examples/questionnaire.yaml
name: questionnaire
replicates: 2000
n: [30, 100]
tests: [pearson, spearman, percentage_bend, dcor]
scenarios:
  - {model: bivariate, rho: [0, 0.3], reliability: 0.8, likert: [none, 5]}
  - {model: bivariate, rho: [0, 0.3], ceiling: {y: 0.3}}
  - {model: bivariate, rho: [0, 0.3], outliers: {count: 1, size: 6, place: y}}
