# Density and relaxation of four generated problems. Every option is in docs/reference/configuration.md.
seed: 1
output: results

studies:
  ferromagnet:
    problem: {kind: lattice, size: [8, 12, 16], couplings: ferro, instances: 1}
    density: {}
    relaxation: {}

  spin-glass:
    problem: {kind: sk, size: [20, 40, 60], instances: 8}
    density: {target_error: 0.05}
    relaxation: {}

  salesman:
    problem: {kind: tsp, size: [12, 20, 30], instances: 4}
    density: {target_error: 0.1, max_proposals: 1e8}
    relaxation: {}
    optimize: {methods: [sa, ta], runs: 32, sweeps: 300}

  bipartition:
    problem: {kind: bipartition, size: [20, 40, 60], instances: 8}
    density: {target_error: 0.05}
    relaxation: {}
