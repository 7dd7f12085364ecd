"""Drive the analyses' parts by hand, without a runner. The benchmarks and the validation use this too."""

from landscape_pipe.analyses.density import choice
from landscape_pipe.analyses.density.options import DensityOptions
from landscape_pipe.analyses.density.plan import Walk
from landscape_pipe.analyses.optimize.batches import plan
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.core.work import Context
from landscape_pipe.sampling.probe import probe

UNHURRIED, HURRIED = (Context(deadline, lambda name: None) for deadline in (NEVER, Deadline(0)))


def finish(unit):
    return unit.advance(None, UNHURRIED).result


def sampling(instance, scales=None, seed=1, **options):
    """The sampler of the first method, before its first round."""
    options = DensityOptions(**options)
    scales = scales or probe(instance.problem, generator(instance.stream(seed), "probe"))
    return choice.begin(Walk(instance, seed, options, options.methods[0]), scales)


def next_round(sampler):
    return sampler.after([finish(segment) for segment in sampler.segments()])


def batches(instance, seed=1, **options):
    return plan(instance, seed, OptimizeOptions(**options))
