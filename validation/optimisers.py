"""Published optima, and the landscape schedule beside dwave-samplers' default."""

import json
import time

import direct
import exact
import numpy as np
import qubos
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

import landscape_pipe as lp
from validation.cache import cached

CONFIGS = {
    "tsp": {},
    "bqm": {},
    "sat": {},
    "maxcut": {"runs": 512, "sweeps": 10_000},
    "coloring": {"runs": 64, "sweeps": 1e5},
    "labs": {"methods": ["fta"], "runs": 32, "sweeps": 1e4},
    "lennard-jones": {"runs": 16, "sweeps": 20},
}
OPTIMA = [
    *(
        ("tsp", {"file": f"tsplib/{n}.tsp"}, e)
        for n, e in (("berlin52", 7542), ("kroA100", 21282), ("att48", 10628), ("gr120", 6942))
    ),
    ("tsp", {"file": "tsplib/pcb442.tsp"}, 1.015 * 50778),
    *(
        ("maxcut", {"file": f"maxcut/{n}"}, -c)
        for n, c in (("G1.txt", 11624), ("G11.txt", 564), ("t2g10_5555", 6049461), ("t3g5_5555", 10933215))
    ),
    *(("bqm", {"file": f"qubo/bqp{n}-1.sparse"}, e) for n, e in ((50, -2098), (100, -7970), (250, -45607))),
    *(("sat", {"file": f"sat/{n}.cnf"}, 0) for n in ("flat50-1", "par8-5-c")),
    ("coloring", {"file": "coloring/queen6_6.col", "colors": 7}, 0),
    ("labs", {"size": 30}, 59),
    *(("lennard-jones", {"size": n}, e) for n, e in ((10, -28.422532), (13, -44.326801), (20, -77.177043))),
]
# Of the public instances, the first ten by name without G1 and G14.
CUTS = [
    "G11.txt",
    "G12.txt",
    "G13.txt",
    "g05_60.0",
    "ising2.5-100_5555",
    "pm1d_80.0",
    "pm1s_100.0",
    "pm1s_80.0",
    "t2g10_5555",
    "t2g10_6666",
]
SWEEPS, READS, SECONDS = 100, 1000, 2
LARGE = [
    ("tsp", "tsplib/pr1002.tsp", 1.02 * 259045),
    ("tsp", "tsplib/dsj1000.tsp", 1.02 * 18660188),
    ("bipartition", "graphs/uk.graph", 32),
    ("bipartition", "graphs/add20.graph", 620),
]


@cached
def attempt(kind, keys, goal, seed):
    """Runs are independent of each other, so those after the first success need not be made."""
    instance = lp.problem(kind, **keys | ({"file": exact.DATA / keys["file"]} if "file" in keys else {}))
    return any(
        instance.problem.energy(run.minimum) <= goal + 1e-5
        for batch in direct.batches(instance, seed, **CONFIGS[kind])
        for run in direct.finish(batch)
    )


def optima():
    """One config for each kind, five seeds."""
    for kind, keys, goal in OPTIMA:
        reached = sum(attempt(kind, keys, goal, seed) for seed in range(1, 6))
        yield f"{kind} {keys}: {reached} of 5 seeds", reached >= 4


@cached
def race(file):
    instance, begun = lp.problem("maxcut", file=exact.DATA / "maxcut" / file), time.process_time()
    measured = (
        lp.density(instance, target_error=0.3, max_proposals=1e9),
        lp.relaxation(instance, runs=2, steps=2e6),
    )
    cost, options = time.process_time() - begun, {"sweeps": SWEEPS, "runs": READS}
    designed = lp.optimize(instance, schedule="landscape", landscape=measured, **options).squeeze()
    weights = instance.arrays["weights"]
    couplings = dict(zip(map(tuple, instance.arrays["edges"].tolist()), weights, strict=True))

    def dwave(**schedule):
        found = SimulatedAnnealingSampler().sample_ising({}, couplings, num_reads=READS, seed=1, **schedule)
        return (found.record.energy - weights.sum()) / 2

    finals = [
        designed["final_energy"].values,
        dwave(
            beta_schedule_type="custom", beta_schedule=(designed["ising_scale"] / designed["schedule"]).values
        ),
        dwave(num_sweeps=SWEEPS),
        lp.optimize(instance, **options)["final_energy"].values,
    ]
    return [float(own.mean()) for own in finals], float(finals[0].std() / READS**0.5), cost


def schedule():
    """Mean final energy of 1,000 anneals of 100 sweeps: landscape (here, in dwave), dwave's, geometric."""
    results = [race(file) for file in CUTS]
    for file, (means, error, cost) in zip(CUTS, results, strict=True):
        yield (
            f"{file}: {', '.join(f'{mean:.7g}' for mean in means)} (± {error:.2g}); cost {cost:.0f} s",
            None,
        )
    here, there, theirs, geometric = np.array([means for means, _, _ in results]).T
    yield (
        f"below dwave's default on {(here < theirs).sum()} of 10 (in dwave itself: {(there < theirs).sum()})",
        (here < theirs).sum() >= 8,
    )
    yield f"below our geometric default on {(here < geometric).sum()} of 10", None


@cached
def default_run(kind, file, seed):
    instance = lp.problem(kind, file=exact.DATA / file)
    lp.optimize(instance, runs=1, sweeps=1)  # compiles
    begun = time.process_time()
    return lp.optimize(instance, seed=seed)["best_energy"].values.min().item(), time.process_time() - begun


def large():
    """Default settings on problems of a thousand variables and more."""
    for kind, file, limit in LARGE:
        energy, seconds = default_run(kind, file, 500)
        yield (
            f"{file}: {energy:.0f} (at most {limit:.0f}) in {seconds:.0f} CPU s",
            energy <= limit and seconds <= 60,
        )


@cached
def qubo_race(name):
    model = qubos.TEN[name](np.random.default_rng(500))
    instance = lp.from_dimod(model)
    for method in ("sa", "tabu"):
        lp.optimize(instance, methods=method, sweeps=1, seed=0)  # compiles
    begun = time.process_time()
    ours = lp.optimize(instance, methods="auto", seconds=SECONDS, seed=500)
    seconds, annealer, annealed = time.process_time() - begun, SimulatedAnnealingSampler(), []
    for sweeps in (1000, 20_000):  # each with all of the time
        end = time.process_time() + seconds
        found = annealer.sample(
            model,
            num_reads=10**4,
            num_sweeps=sweeps,
            seed=1,
            interrupt_function=lambda end=end: time.process_time() > end,
        )
        annealed.append(found.first.energy)
    tabu = TabuSampler().sample(model, timeout=int(1000 * seconds), seed=1).first.energy
    return (
        json.loads(ours["settings"].item())["chosen"],
        ours["best_energy"].min().item(),
        min(annealed),
        tabu,
        seconds,
    )


def qubo():
    """`auto` against dwave-samplers' annealing and tabu search, each with the CPU time that it took."""
    wins = 0
    for name in qubos.TEN:
        chosen, ours, annealed, tabu, seconds = qubo_race(name)
        wins += ours <= min(annealed, tabu) + 1e-9 * abs(ours)
        yield (
            f"{name}: {ours:.8g} by {chosen}, against {annealed:.8g} and {tabu:.8g}, in {seconds:.1f} s",
            None,
        )
    yield f"no worse than either on {wins} of 10", wins >= 9


CHECKS = {check.__name__: check for check in (optima, schedule, large, qubo)}
