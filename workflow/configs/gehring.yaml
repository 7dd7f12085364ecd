# All of Gehring, Salamon, Whitney and Sibani (2003): four problems, five sizes, 100 runs of 1e6 steps on a
# fresh instance each, at T = ∞ and 128·2^(−k/2). `cutoffs` is their Table 2 and `published` their Table 1.
# The report gives c1 to c4 under those cutoffs, under their rule for cutoffs, and under ours.
output: ../../results/gehring

studies:
  STSP:
    problem: {kind: tsp, distances: uniform, size: [20, 40, 60, 80, 100], instances: 100}
    relaxation:
      runs: 100
      steps: 1e6
      burn_in: 5e4
      temperatures:
        [.inf, 128, 90.51, 64, 45.25, 32, 22.63, 16, 11.31, 8, 5.657, 4, 2.828, 2, 1.414, 1, 0.7071, 0.5,
         0.3536, 0.25, 0.1768]
      cutoffs: [2.0, 1.0, 0.5, 0.5, 0.25]
      published:
        {source: Gehring et al., c1: [0.52, 0.02], c2: [-1.0, 0.2], c3: [0.39, 0.03], c4: [-0.5, 0.5]}

  ETSP:
    problem: {kind: tsp, size: [20, 40, 60, 80, 100], instances: 100}
    relaxation:
      runs: 100
      steps: 1e6
      burn_in: 5e4
      temperatures:
        [.inf, 128, 90.51, 64, 45.25, 32, 22.63, 16, 11.31, 8, 5.657, 4, 2.828, 2, 1.414, 1, 0.7071, 0.5,
         0.3536, 0.25]
      cutoffs: [1.0, 1.0, 1.0, 1.0, 1.0]
      published:
        {source: Gehring et al., c1: [0.50, 0.01], c2: [-1.23, 0.04], c3: [0.46, 0.02], c4: [0.5, 0.3]}

  SPG:
    problem: {kind: sk, size: [20, 40, 60, 80, 100], instances: 100}
    relaxation:
      runs: 100
      steps: 1e6
      burn_in: 5e4
      temperatures:
        [.inf, 128, 90.51, 64, 45.25, 32, 22.63, 16, 11.31, 8, 5.657, 4, 2.828, 2, 1.414, 1]
      cutoffs: [3.6, 2.5, 2.1, 1.8, 1.6]
      published:
        {source: Gehring et al., c1: [0.24, 0.01], c2: [-0.33, 0.62], c3: [2.0, 0.1], c4: [-2, 5]}

  GBP:
    problem: {kind: bipartition, size: [20, 40, 60, 80, 100], instances: 100}
    relaxation:
      runs: 100
      steps: 1e6
      burn_in: 5e4
      temperatures:
        [.inf, 128, 90.51, 64, 45.25, 32, 22.63, 16, 11.31, 8, 5.657, 4, 2.828, 2, 1.414, 1, 0.7071, 0.5,
         0.3536, 0.25, 0.1768, 0.125, 0.08839, 0.0625, 0.04419]
      cutoffs: [0.8, 0.4, 0.27, 0.1, 0.08]
      published:
        {source: Gehring et al., c1: [0.125, 0.001], c2: [-0.44, 0.06], c3: [0.027, 0.004], c4: [1.45, 0.15]}
