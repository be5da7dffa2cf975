# Does a newer test, or a combination, lose less at worst than dcor and hhg_pearson?
# The scenarios are those of the karch preset. This takes about a CPU-minute.
#   corrpower run examples/better-test.yaml
name: better test
seed: 1
replicates: 500
n: [10, 20, 50, 100, 150]
tests:
  - pearson
  - dcor
  - hhg_pearson
  - xi
  - percentage_bend
  - rankit
  - pearson_studentized
  - {name: combined, of: [mi_kde, pearson], label: mi_pearson}
  - {name: combined, of: [mi_kde, dcor], label: mi_dcor}
  - {name: combined, of: [mi_kde, pearson], method: min_p, label: mi_pearson_min_p}
  - {name: combined, of: [mi_kde, dcor], method: min_p, label: mi_dcor_min_p}
scenarios:
  - model: signal_noise
    relationship: [mean_independence, inverted_u, cyclic, missed_moderator]
    strength: [low, medium, high]
    error: &errors [normal, skewed, heavy_tailed, heteroscedastic]
  - model: signal_noise
    relationship: [linear, negative_exponential]
    strength: [medium, high]
    error: *errors
  # The paper's table implies less noise in these two levels than a GMC of 0.1 gives.
  - {model: signal_noise, relationship: linear, strength: low, noise_sd: 5.83, error: *errors}
  - {model: signal_noise, relationship: negative_exponential, strength: low, noise_sd: 5.93, error: *errors}
