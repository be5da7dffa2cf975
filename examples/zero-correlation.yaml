# If only the spread of Y depends on X, which test still holds its level for zero correlation?
#   corrpower run examples/zero-correlation.yaml
name: zero correlation
hypothesis: zero_correlation
replicates: 4000
n: [30, 100]
tests: [pearson, pearson_permutation, pearson_studentized]
scenarios:
  - {model: signal_noise, relationship: mean_independence, error: [normal, heteroscedastic]}
  - {model: signal_noise, relationship: linear, strength: low, error: [normal, heteroscedastic]}
