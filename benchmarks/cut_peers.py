"""The peers of `cuts.py`, and the settings that suit each of them on each graph.

The settings follow from short trials on these very graphs, with other seeds. Where hits were too rare to
compare, the mean cut decided. The trials also chose between ballistic and discrete bifurcation, and between
MQLib's BURER2002 and PALUBECKIS2004bMST2.

All but MQLib make many runs in one call. Each run that ends at the best known cut counts as a hit, so the
runs share the fixed costs of a call. Every cut is computed anew from its spins.
"""

import functools
import resource
import shutil
import subprocess
import time
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Graph(NamedTuple):
    """A graph of the Gset, read without our own readers."""

    file: Path
    best_cut: int
    nodes: int
    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray

    @classmethod
    def read(cls, file, best_cut):
        numbers = np.array(file.read_text().split(), int)
        first, second, weights = numbers[2:].reshape(-1, 3).T
        return cls(file, best_cut, int(numbers[0]), first - 1, second - 1, weights)

    def cuts(self, states):
        """The weight of the cut for each row of spins."""
        return (states[:, self.first] != states[:, self.second]) @ self.weights


class Attempt(NamedTuple):
    """One call: its CPU time, and the cut of each of its runs."""

    seconds: float
    cuts: np.ndarray


class MQLib(NamedTuple):
    """A heuristic of the program `MQLib` (Dunning, Gupta and Silberholz 2018), in runs of `seconds`.

    It cannot stop at a target, but tells when it found its best cut. A run that hits is charged until then.
    """

    heuristic: str
    seconds: float

    def attempt(self, graph, seed):
        options = {"-fM": graph.file, "-h": self.heuristic, "-r": self.seconds, "-s": seed}
        command = ["MQLib", "-nv", "-ps", *(str(word) for option in options.items() for word in option)]
        begun = children_seconds()
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
        seconds = children_seconds() - begun
        *_, claimed, whole_run, history = lines[0].split(",")
        cuts = graph.cuts(np.array([lines[-1].split()], int))
        if cuts[0] != float(claimed):
            raise RuntimeError(f"MQLib reports a cut of {claimed} on {graph.file}, but it is {cuts[0]}")
        if cuts[0] >= graph.best_cut:
            found_at = history.rstrip("]").rpartition(":")[2]
            seconds *= float(found_at) / float(whole_run)  # its own times are by the wall clock
        return Attempt(seconds, cuts)


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Bifurcation(NamedTuple):
    """The integrator of the package simulated-bifurcation, "ballistic" or "discrete" (Goto et al. 2021).

    The package's own loop takes only dense matrices, whose products cost 5 to 90 times as much on these
    graphs. So we make its steps on a sparse one, with its scale of the couplings and its rising pressure.
    """

    mode: str
    steps: int
    time_step: float
    agents: int = 32

    def attempt(self, graph, seed):
        import torch
        from simulated_bifurcation.optimizer import SimulatedBifurcationEngine, SymplecticIntegrator

        torch.set_num_threads(1)
        torch.manual_seed(seed)
        upper = torch.zeros(graph.nodes, graph.nodes)
        upper[graph.first, graph.second] = torch.tensor(-graph.weights, dtype=upper.dtype)
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            couplings = (upper + upper.T).to_sparse_csr()
        scale = 0.5 * np.sqrt((graph.nodes - 1) / (2 * np.sum(graph.weights**2)))
        activation = SimulatedBifurcationEngine.get_engine(self.mode).activation_function
        begun = time.process_time()
        agents = SymplecticIntegrator((graph.nodes, self.agents), activation, upper.dtype, upper.device)
        for pressure in np.linspace(0, 1, self.steps):
            agents.step(self.time_step * (pressure - 1), self.time_step, self.time_step * scale, couplings)
        spins = agents.sample_spins().numpy().T
        return Attempt(time.process_time() - begun, graph.cuts(spins))


class Annealing(NamedTuple):
    """Runs of `sweeps` that cool linearly from `hot` to `cold`, for E = Σ w s s.

    The peers return only the last state of a run, so it ends with a short quench.
    A subclass gives `sampler`, which sets up the peer's call for a model and a schedule.
    """

    sweeps: int
    hot: float
    cold: float
    runs: int

    def attempt(self, graph, seed):
        import dimod

        couplings = (graph.first, graph.second, graph.weights)
        model = dimod.BinaryQuadraticModel.from_numpy_vectors(np.zeros(graph.nodes), couplings, 0, "SPIN")
        quench = self.cold * np.array([0.75, 0.5, 0.25])
        temperatures = np.append(np.linspace(self.hot, self.cold, 47), quench)
        sample = self.sampler(model, 1 / temperatures, self.sweeps // len(temperatures))
        begun = time.process_time()
        samples = sample(num_reads=self.runs, seed=seed)
        seconds = time.process_time() - begun
        return Attempt(seconds, graph.cuts(samples.record.sample[:, np.argsort(samples.variables)]))


class DWave(Annealing):
    def sampler(self, model, betas, sweeps_each):
        from dwave.samplers import SimulatedAnnealingSampler

        schedule = {
            "beta_schedule_type": "custom",
            "beta_schedule": betas,
            "num_sweeps_per_beta": sweeps_each,
        }
        return functools.partial(SimulatedAnnealingSampler().sample, model, **schedule)


class OpenJij(Annealing):
    def sampler(self, model, betas, sweeps_each):
        import openjij

        converted = openjij.BinaryQuadraticModel(
            dict(model.linear), dict(model.quadratic), "SPIN", sparse=True
        )
        schedule = [[beta, sweeps_each] for beta in betas]
        return functools.partial(openjij.SASampler().sample, converted, schedule=schedule)


def annealing_settings(annealer):
    """The two annealers make the same moves, and the same settings suit both."""
    return {
        "G1": annealer(sweeps=500, hot=6, cold=2, runs=100),
        "G11": annealer(sweeps=2500, hot=1, cold=0.35, runs=30),
        "G14": annealer(sweeps=20_000, hot=1.8, cold=0.35, runs=8),
        "G22": annealer(sweeps=4000, hot=3.5, cold=0.6, runs=16),
        "G32": annealer(sweeps=30_000, hot=0.9, cold=0.3, runs=3),
    }


class Peer(NamedTuple):
    """Whether a peer can run here, and how to run it on each graph."""

    installed: bool
    settings: dict[str, MQLib | Bifurcation | Annealing]


PEERS = {
    "MQLib": Peer(
        shutil.which("MQLib") is not None,
        {
            "G1": MQLib("BURER2002", seconds=4),
            "G11": MQLib("BURER2002", seconds=4),
            "G14": MQLib("PALUBECKIS2004bMST2", seconds=5),
            "G22": MQLib("BURER2002", seconds=4),
            "G32": MQLib("BURER2002", seconds=4),
        },
    ),
    "simulated-bifurcation": Peer(
        find_spec("simulated_bifurcation") is not None,
        {
            "G1": Bifurcation("discrete", steps=4000, time_step=0.75),
            "G11": Bifurcation("discrete", steps=20_000, time_step=0.4),
            "G14": Bifurcation("discrete", steps=30_000, time_step=0.8),
            "G22": Bifurcation("discrete", steps=10_000, time_step=0.8),
            "G32": Bifurcation("discrete", steps=30_000, time_step=0.4),
        },
    ),
    "dwave-samplers": Peer(find_spec("dwave") is not None, annealing_settings(DWave)),
    "OpenJij": Peer(find_spec("openjij") is not None, annealing_settings(OpenJij)),
}
