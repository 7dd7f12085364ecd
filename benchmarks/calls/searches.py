"""`lp.optimize` on the kinds of problem that are not quadratic."""

from pathlib import Path

import networkx as nx
import numba
import numpy as np
from scipy import sparse
from scipy.optimize import basinhopping
from scipy.spatial import Delaunay

import landscape_pipe as lp
from benchmarks.calls import plain
from benchmarks.calls.models import SEED, generated
from benchmarks.calls.quadratic import RUNS, USUAL_SWEEPS, optimiser
from benchmarks.calls.rows import PEERS_BEST, Row, Side, doubling

PLUG_IN = Path(__file__).parents[2] / "examples" / "number_partitioning.py"
ANNEALED = [
    (
        "potts",
        "{0}×{0} ±J Potts spins with 3 states",
        (5, 32),
        {"states": 3, "couplings": "pm1"},
        (0.8, 0.12),
    ),
    ("blume-capel", "{0}×{0} ±J spins 1", (5, 32), {"couplings": "pm1", "crystal_field": 1.2}, (1.2, 0.15)),
    ("xy", "{0}×{0} ±J XY spins", (4, 24), {}, (0.6, 0.005)),
    ("heisenberg", "{0}×{0} ±J Heisenberg spins", (4, 24), {}, (0.4, 0.003)),
    ("sat", "Random 3-SAT with {0:,} variables", (30, 1000), {}, (0.5, 0.1)),
    ("polynomial", "A 3-spin glass of {0} spins", (12, 40), {}, (1.0, 0.3)),
    ("labs", "LABS of length {0}", (16, 200), {}, None),
    ("custom", "The plug-in that partitions {0:,} numbers", (20, 1000), {"module": PLUG_IN}, (50, 1)),
]
"""The kind, in words, a small and a large size, its keys, and the ends of the baseline's schedule."""
LKH_SCALE = 1e6  # it rounds all distances to whole numbers


def rows():
    rng = np.random.default_rng(SEED)
    for kind, words, sizes, keys, ends in ANNEALED:
        for scale, size in zip(("small", "large"), sizes, strict=True):
            instance = generated(kind, size=size, **keys)
            peer = plain_annealer(instance, *ends or (1.5 * size, 0.3 * size))
            ours = optimiser(instance, RUNS, doubling(15, 4 * USUAL_SWEEPS))
            work = f"{words.format(size)}; mean energy of {RUNS} runs"
            yield Row(
                f"optimize-{kind}-{scale}", work, ours, [peer], PEERS_BEST, 3 if scale == "small" else 1
            )

    for scale, size, chance in (("small", 30, 0.3), ("large", 1000, 0.02)):
        yield coloring(f"optimize-coloring-{scale}", nx.gnp_random_graph(size, chance, SEED))
    for scale, size, seeds in (("small", 60, 5), ("large", 1000, 2)):
        yield from tours(f"optimize-tsp-{scale}", rng.random((size, 2)), seeds)
    for scale, size in (("small", 300), ("large", 10_000)):
        yield from bipartitions(f"optimize-bipartition-{scale}", rng.random((size, 2)))
    for scale, size in (("small", 13), ("large", 40)):
        ours = optimiser(generated("lennard-jones", size=size), 1, doubling(1, 64), methods="auto")
        work = f"`auto`, {size} atoms; energy of one run"
        yield Row(f"optimize-lennard-jones-{scale}", work, ours, [basin_hopping(size)], PEERS_BEST, seeds=4)


def plain_annealer(instance, hot, cold):
    problem = instance.problem

    def call(sweeps, seed):
        rng = np.random.default_rng(seed)
        return np.mean([plain.anneal(problem, hot, cold, sweeps, rng) for _ in range(RUNS)])

    return Side("a plain Numba anneal", call, doubling(15, USUAL_SWEEPS))


def coloring(name, graph):
    """A proper colouring, with as many colours as the greedy rule DSATUR needs."""
    colors = len(set(nx.greedy_color(graph, "DSATUR").values()))

    def greedy(_, __):
        color = nx.greedy_color(graph, "DSATUR")
        return sum(color[tail] == color[head] for tail, head in graph.edges)

    work = f"A random graph of {len(graph):,} nodes in {colors} colours; conflicts of one run"
    ours = optimiser(lp.coloring(graph, colors), 1, doubling(15, 16 * USUAL_SWEEPS))
    return Row(name, work, ours, [Side("networkx's DSATUR", greedy)], goal=0, seeds=1)


def tours(name, points, seeds):
    """By default, a run of LKH makes as many trials as there are towns."""
    places = (f"{town} {x:.0f} {y:.0f}\n" for town, (x, y) in enumerate(LKH_SCALE * points, 1))
    file = f"TYPE : TSP\nDIMENSION : {len(points)}\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n"
    file += "".join(places)

    def solve(trials, seed):
        from elkai import _elkai  # the public functions take no number of trials

        keys = f"RUNS = 1\nMAX_TRIALS = {trials}\nSEED = {seed}\nPROBLEM_FILE = :stdin:\n"
        visited = points[np.array(_elkai.solve_problem(keys, file)) - 1]
        return np.linalg.norm(visited - np.roll(visited, 1, axis=0), axis=1).sum()

    size = len(points)
    ours = optimiser(lp.tsp(points), 1, doubling(100, 256_000), methods="auto")
    goals = (("", [1], "the first trial"), ("-best", [1, size // 10, size], "a whole run"))
    for suffix, trials, words in goals:
        work = f"`auto`, {size:,} towns, as short as {words} of LKH; length"
        yield Row(name + suffix, work, ours, [Side("LKH", solve, trials, needs="elkai")], PEERS_BEST, seeds)


def bipartitions(name, points):
    """METIS may leave the sides unequal by 0.1%, which is the least that it allows."""
    starts, neighbours = Delaunay(points).vertex_neighbor_vertices
    instance = lp.bipartition(sparse.csr_array((np.ones(len(neighbours)), neighbours, starts)))

    def metis(tries, seed):
        import pymetis

        options = pymetis.Options(ufactor=1, ncuts=tries, seed=seed)
        graph = pymetis.CSRAdjacency(starts, neighbours)
        return pymetis.part_graph(2, graph, recursive=True, options=options).edge_cuts

    def lowest(runs, seed):
        return lp.optimize(instance, runs=runs, sweeps=30, seed=seed, progress=False)["best_energy"].min()

    ours = Side("ours", lowest, doubling(1, 64))
    for suffix, tries, words in (("", 1, "one try"), ("-best", 128, "the best of 128 tries")):
        work = f"A mesh of {len(points):,} nodes, as low as {words} of METIS; cut"
        peer = Side("METIS", metis, doubling(1, tries), needs="pymetis")
        yield Row(name + suffix, work, ours, [peer], PEERS_BEST, seeds=4)


@numba.njit(cache=True, fastmath=True)
def _lennard_jones(positions):
    energy, gradient = 0.0, np.zeros_like(positions)
    for i in range(0, len(positions), 3):
        for j in range(0, i, 3):
            squared = 1e-12
            for axis in range(3):
                squared += (positions[i + axis] - positions[j + axis]) ** 2
            inverse_sixth = 1 / squared**3
            energy += 4 * inverse_sixth * (inverse_sixth - 1)
            slope = 24 * inverse_sixth * (1 - 2 * inverse_sixth) / squared
            for axis in range(3):
                gradient[i + axis] += slope * (positions[i + axis] - positions[j + axis])
                gradient[j + axis] -= slope * (positions[i + axis] - positions[j + axis])
    return energy, gradient


def basin_hopping(size):
    """With a compiled gradient, and the temperature and step of Wales and Doye (1997)."""

    def call(hops, seed):
        rng = np.random.default_rng(seed)
        start = 1.2 * size ** (1 / 3) * rng.random(3 * size)
        descent = {"method": "L-BFGS-B", "jac": True}
        return basinhopping(_lennard_jones, start, hops, 0.8, 0.4, descent, rng=rng).fun

    return Side("SciPy's basin hopping", call, doubling(6, 100))
