# The study of five 50×50 ±J glasses in Heilmann (2005), on instances of our own. All studies share the
# same five. Their boundaries are open, so that the Kac-Ward determinant gives the exact ln Z.
output: ../../results/heilmann

studies:
  # Fig. 4.7: ln g, and the relative deviation from the exact answer.
  density:
    problem: &glasses {kind: lattice, size: 50, boundary: open, instances: 5}
    density: {proposals: 1e10, temperature_range: [0.8, .inf], kac_ward: true}

  # Fig. 4.8: the lowest energies that each method finds; see own_best_energy in tables/walks.csv.
  1e4-sweeps:
    problem: *glasses
    density: {methods: [parq-annealed, wang-landau, parq], proposals: 2.5e7, sweeps: 1000}
  1e6-sweeps:
    problem: *glasses
    density: {methods: [parq-annealed, wang-landau, parq], proposals: 2.5e9, sweeps: 1e5}
