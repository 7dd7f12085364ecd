# The exact dynamics of Heilmann (2005), on models of our own. The thesis does not list the energies of
# its tree or the couplings of its chains.
output: ../../results/control

studies:
  # Figs. 3.4 and 3.5: optimal annealing and threshold accepting on a tree of four levels.
  tree:
    problem: {kind: tree, energies: [9, 6, 7, 3, 4, 5, 4, 1, 2, 2, 3, 3, 0, 2, 1]}
    control: {schedules: [temperature, threshold], objectives: [O2], steps: [1e5, 1e6]}

  # Figs. 3.6 to 3.8: fitness thresholds that make it most likely to have seen the ground state.
  chains:
    problem: {kind: lattice, dimensions: 1, couplings: uniform, size: [8, 10, 12, 14, 16]}
    control: {schedules: [fitness], objectives: [O4], steps: 100}

  # Fig. 3.9: those that make the mean best-so-far energy least.
  best-so-far:
    problem: {kind: lattice, dimensions: 1, couplings: uniform, size: [8, 10]}
    control: {schedules: [fitness], objectives: [O5], steps: 100}

  # Fig. 4.3: four acceptance rules that flatten the histogram of the long-range Ising model.
  flat-histogram:
    problem: {kind: sk, size: 10, couplings: antiferro}
    control: {schedules: [threshold], flat_histogram: 2000}
