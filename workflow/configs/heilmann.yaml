# The study of five periodic 50×50 ±J glasses in Heilmann (2005), on instances of our own. All studies share
# the same five. A sweep is 2,500 proposals.
output: ../../results/heilmann

studies:
  # Fig. 4.7, at its 1e8 sweeps: ln g, and the relative deviation of ln Z from the exact value.
  density:
    problem: &glasses {kind: lattice, size: 50, instances: 5}
    density:
      proposals: 2.5e11
      kac_ward: true
      temperatures: [0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.7, 2, 2.5, 3, 4, 6, 8]

  # Fig. 4.8: the lowest energies that each method finds, in the second table of each study in the report.
  1e4-sweeps:
    problem: *glasses
    density: {methods: [parq-annealed, wang-landau, parq], proposals: 2.5e7, sweeps: 1000}
  1e6-sweeps:
    problem: *glasses
    density: {methods: [parq-annealed, wang-landau, parq], proposals: 2.5e9, sweeps: 1e5}
