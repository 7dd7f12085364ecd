"""Optimal fitness thresholds beyond the sizes that the thesis reached: python benchmarks/control_limits.py"""

import resource
import time

import landscape_pipe as lp
from landscape_pipe.markov import Model, optimal_schedule

if __name__ == "__main__":
    for objective, size in (("O4", 18), ("O5", 12)):
        begun, instance = (
            time.process_time(),
            lp.problem("lattice", dimensions=1, couplings="uniform", size=size),
        )
        found = optimal_schedule(Model.of(instance), "fitness", objective, 100)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{objective}, {size} spins, 100 steps: {found['history'][0]:.5f} to {found['value']:.5f} in "
            f"{found.sizes['iteration'] - 1} iterations, {time.process_time() - begun:.0f} s, "
            f"at most {peak:.1f} GB",
            flush=True,
        )
