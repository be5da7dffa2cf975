# My variables look like my pilot's. Only their distributions come from the file; r is mine.
#   corrpower run examples/pilot.yaml
name: pilot
replicates: 2000
n: [50, 100, 200]
tests: [pearson, spearman, dcor]
scenarios:
  - model: bivariate
    r: [0, 0.3]
    distribution:
      x: {file: pilot.csv, column: stress}
      y: {file: pilot.csv, column: reaction_ms}
