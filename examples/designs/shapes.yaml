# Shapes after Simon and Tibshirani's comparison of dependence measures, and a ring.
#   corrpower run examples/designs/shapes.yaml
name: shapes
replicates: 1000
n: 100
tests: [pearson, dcor, xi]
scenarios:
  - model: formulas
    draw: {u: uniform, v: uniform, e: normal}
    parameters: {noise: [0.3, 1]}
    x: u
    y:
      - x + noise * e                                                   # line
      - 4 * (x - 0.5)^2 + noise * e                                     # parabola
      - 128 * (x - 1/3)^3 - 48 * (x - 1/3)^2 - 12 * (x - 1/3) + 10 * noise * e
      - sin(4 * pi * x) + 2 * noise * e
      - sin(16 * pi * x) + noise * e
      - x^(1/4) + noise * e
      - sign(v - 0.5) * sqrt(1 - (2 * x - 1)^2) + noise / 4 * e         # circle
      - (x > 0.5) + 5 * noise * e                                       # step
  - model: formulas
    label: ring
    draw: {u: {name: uniform, loc: 0, scale: 6.2832}, a: normal, b: normal}
    parameters: {noise: [0.1, 0.5]}
    x: cos(u) + noise * a
    y: sin(u) + noise * b
