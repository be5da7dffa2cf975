# My data are not normal: which test suits five-point items, a ceiling or one outlier?
#   corrpower run examples/questionnaire.yaml
name: questionnaire
replicates: 2000
n: [30, 100]
tests: [pearson, spearman, percentage_bend, dcor]
scenarios:
  - {model: bivariate, r: [0, 0.3], reliability: 0.8, items: [1, 6], likert: 5}
  - {model: bivariate, r: [0, 0.3], ceiling: {y: 0.3}}
  - {model: bivariate, r: [0, 0.3], outliers: {count: 1, size: 6, place: y}}
