# Which confidence interval for Pearson's r holds its level on skewed data?
#   corrpower run examples/skewed-intervals.yaml --report report.html
name: Intervals on skewed data
n: [30, 100, 300]
replicates: 10000
tests:
  - {name: pearson, interval: [fisher, adf, percentile, bca], resamples: 1000}
scenarios:
  - {model: bivariate, r: 0.5, label: normal}
  - {model: bivariate, r: 0.5, distribution: {name: fleishman, skewness: 2, kurtosis: 7}, label: skewed}
