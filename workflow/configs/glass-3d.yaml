# The Binder ratio of the three-dimensional ±J glass; docs/tasks/glass-transition.md goes through it.
output: ../../results/glass-3d

studies:
  glass:
    problem: {kind: lattice, dimensions: 3, size: [4, 6, 8], instances: 450}
    density:
      overlap: true
      temperatures: [1.0, 1.1, 1.2, 1.3, 1.5]
      # g(E) is not what this study is for, so it gets little. The overlap has a budget of its own.
      temperature_range: [1.0, .inf]
      proposals: 4e6
