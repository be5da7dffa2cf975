# Needs the plug-in in this folder.
#   corrpower run examples/plugin/ring.yaml
name: ring
replicates: 500
permutations: 199
n: [20, 50]
tests: [pearson, dcor, spread, quadrant]
scenarios:
  - {model: ring, noise: 0.2, dependence: [removed, kept]}
