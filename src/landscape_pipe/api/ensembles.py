"""A list of problems as the instances of one study: their names, and which are averaged together."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

from landscape_pipe.analyses.base import Options
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.runtime.sources import name_by_size


def as_study(problems: Sequence[Instance]) -> list[Instance]:
    """Give each problem a name that no other has, and a system.

    Those of one kind with equally many variables are one system, unless `lp.ensemble` has said otherwise.
    Names are those that a study gives: "lattice 6 #0" and "lattice 6 #1" form the system "lattice 6".

    Args:
        problems: As the user listed them.

    Returns:
        The same problems in the same order.
    """
    systems = _systems(problems)
    return [
        dataclasses.replace(problem, name=name, system=system)
        for problem, name, system in zip(problems, _distinct_names(problems), systems, strict=True)
    ]


def as_objectives(problems: Sequence[Instance]) -> list[Instance]:
    """Make each problem a system by itself, as the objectives of a Pareto front are.

    Args:
        problems: As the user listed them.

    Returns:
        The same problems, with the same names.
    """
    return [dataclasses.replace(problem, system=str(number)) for number, problem in enumerate(problems)]


def check_together(problems: Sequence[Instance], options: Options) -> None:
    """Raise a `LandscapeError` if problems of different kinds or plug-ins cannot share one result.

    Args:
        problems: Those of one call.
        options: Those of its analysis.
    """
    first = problems[0]
    of_other_kinds = {problem.kind: problem for problem in problems if problem.kind != first.kind}
    plugins = [problem for problem in problems[1:] if KINDS[problem.kind].is_plugin]  # any two may differ
    for other in (*of_other_kinds.values(), *plugins):
        options.check_together(first, other)
        if type(first.problem.space) is not type(other.problem.space):
            raise LandscapeError(
                f"{first.name} and {other.name} have different kinds of states; analyse them in two calls"
            )


def _systems(problems: Sequence[Instance]) -> list[str]:
    """If names and sizes go together one to one, the systems take those names. Else they go by size."""
    pairs = {(problem.name, name_by_size(problem)) for problem in problems if not problem.system}
    by_name = len(pairs) == len({name for name, _ in pairs}) == len({size for _, size in pairs})
    systems = [problem.system or (problem.name if by_name else name_by_size(problem)) for problem in problems]

    # A name such as "lattice 4" may have come from lists of two and of three dimensions.
    sizes_of: dict[str, set[str]] = {}
    for problem, system in zip(problems, systems, strict=True):
        if not problem.reading:  # but a folder of files may well have several sizes
            sizes_of.setdefault(system, set()).add(name_by_size(problem))
    return [
        name_by_size(problem) if len(sizes_of.get(system, ())) > 1 else system
        for problem, system in zip(problems, systems, strict=True)
    ]


def _distinct_names(problems: Sequence[Instance]) -> list[str]:
    """Problems of one name are numbered by their `index` if that tells them apart, else by their place."""
    times_named = Counter(problem.name for problem in problems)
    names = [
        f"{problem.name} #{problem.index}" if times_named[problem.name] > 1 else problem.name
        for problem in problems
    ]
    while len(set(names)) < len(names):  # twice only if a name that the user gave ends in such a number
        times_named = Counter(names)
        unclear = {
            problem.name for problem, name in zip(problems, names, strict=True) if times_named[name] > 1
        }
        names = [
            f"{problem.name} #{place}" if problem.name in unclear else name
            for place, (problem, name) in enumerate(zip(problems, names, strict=True))
        ]
    return names
