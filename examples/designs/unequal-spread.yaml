# Wilcox's patterns of spread: even, widest at the extremes of X, and widest at its centre.
#   corrpower run examples/designs/unequal-spread.yaml
name: unequal spread
hypothesis: zero_correlation
n: [30, 200]
replicates: 2000
tests: [pearson, pearson_studentized]
scenarios:
  - model: formulas
    draw: {a: normal, e: normal}
    x: a
    y:
      - e
      - (abs(x) + 1) * e
      - e / (abs(x) + 1)
