"""The rounds of one density method on one instance, as resumable tasks.

Every leg (one walker's part in one round) is a pure function of the rounds before it, and is kept as a
checkpoint. Short rounds run within the instance's own task and share one file, so that many small
instances make few tasks and few files. In long rounds each walker has a task and a file of its own.
"""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from landscape_pipe.config.analyses import Density
from landscape_pipe.errors import LandscapeError
from landscape_pipe.execution.tasks import Fork, after, context, task
from landscape_pipe.identity import digest
from landscape_pipe.science.density.estimate import Estimate
from landscape_pipe.science.density.ledger import Ledger
from landscape_pipe.science.density.legs import Leg, Orders
from landscape_pipe.science.density.legs import walk as walk_leg
from landscape_pipe.science.density.methods import open_ledger, scales_of
from landscape_pipe.science.density.plan import Choices, Plan
from landscape_pipe.science.density.tally import Tally
from landscape_pipe.storage.checkpoints import Checkpoints
from landscape_pipe.storage.instances import Entry
from landscape_pipe.variables import TRANSITIONS
from landscape_pipe.walkers.probe import Scales
from landscape_pipe.walkers.walker import Walker

METHOD_VERSION = 1  # raise when a change to problems, walkers or weights alters the legs
SHORT_ROUND = 4e6  # proposals, for a lone instance; among many, more
SHORT_LEG = 2**17
LEDGERS_KEPT = 8

_ledgers: OrderedDict[Any, Ledger] = OrderedDict()  # saves reading all earlier rounds again
_lock = threading.Lock()


@dataclass(frozen=True)
class Rounds:
    study: str
    entry: Entry
    options: Density
    method: str
    seed: int
    instances: int

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def files(self) -> Checkpoints:
        return Checkpoints(self.entry.folder / TRANSITIONS.store, Leg, Tally, Walker, Scales)

    @cached_property
    def name(self) -> str:
        """Budget and target are not part of it, so a longer run finds the legs of a shorter one."""
        fingerprint = self.entry.load().fingerprint
        return digest(METHOD_VERSION, fingerprint, self.seed, self.options.choices(self.method))

    @cached_property
    def bundle(self) -> dict[str, Any]:
        """The instance's scales, and its short legs, still encoded."""
        return self.files.load(self.name) or {}

    def open(self) -> Ledger:
        instance = self.entry.load()
        stream = instance.stream(self.seed)
        if "scales" not in self.bundle:
            self.bundle["scales"] = scales_of(instance.problem, stream)
        choices = Choices(**self.options.choices(self.method))
        return open_ledger(instance.problem, stream, self.bundle["scales"], choices, self.options.budget)

    def steps(self, ledger: Ledger) -> int:
        return ledger.steps(self.options.budget)

    def find(self, ledger: Ledger, walker: int) -> Leg | None:
        """The furthest stored leg of the next round that is not beyond the budget."""
        key = _key(ledger.plan, ledger.rounds, walker)
        legs = [self.files.decode(self.bundle[key])] if key in self.bundle else []
        if not (legs and legs[0].steps == self.steps(ledger)):
            legs.append(self.files.load(f"{self.name}.{key}"))
        usable = [leg for leg in legs if leg and leg.steps <= self.steps(ledger)]
        return max(usable, key=lambda leg: leg.steps, default=None)

    def replay(self, proposals: int) -> Ledger:
        """The ledger of a finished walk."""
        ledger = self.open()
        while ledger.proposals < proposals:
            legs = [self.find(ledger, walker) for walker in range(ledger.walkers)]
            complete = [leg for leg in legs if leg and leg.steps == self.steps(ledger)]
            if len(complete) < len(legs):
                raise LandscapeError(
                    f"a checkpoint of {self.entry.name} was damaged; run the same command again"
                )
            ledger.add(complete)
        return ledger


def _key(plan: Plan, number: int, walker: int) -> str:
    return f"{plan.anneal}.{number}.{walker}"


def advance(rounds: Rounds, judged: int = 1, expected: float = 0.0) -> int | Fork:
    """Go on until the walk is finished, and return its number of proposals.

    The first `judged` rounds are known not to meet the target.
    """
    here, options = context(), rounds.options
    kept = (here.setting.folder, rounds.entry.folder, rounds.name)
    stored = dict(rounds.bundle)
    with _lock:
        ledger = _ledgers.pop(kept, None)
    if not ledger or ledger.rounds > max(judged, 1):
        ledger = rounds.open()
    budget = options.budget
    expected = expected or budget
    waiting: list[Any] | None = None

    while rounds.steps(ledger) and waiting is None:
        if options.target and ledger.rounds > judged and ledger.periods:
            judged, error = ledger.rounds, Estimate(ledger).worst_error
            if error <= options.target:
                break
            expected = min(budget, ledger.proposals * (error / options.target) ** 2)
        if here.outcome.worked and time.monotonic() > here.deadline:
            waiting = []
        else:
            waiting = _next_round(rounds, ledger)

    if rounds.bundle != stored:
        rounds.files.save(rounds.name, rounds.bundle)
    total = ledger.proposals if waiting is None else max(expected, ledger.proposals)
    here.outcome.progress[rounds.entry.name, rounds.method] = (ledger.proposals, total)
    if waiting is None:
        return ledger.proposals
    with _lock:
        _ledgers[kept] = ledger
        if len(_ledgers) > LEDGERS_KEPT:
            _ledgers.popitem(last=False)
    judged = max(judged, ledger.rounds)
    return after(waiting, task(f"weights {rounds.study}", advance, rounds, judged, expected))


def _next_round(rounds: Rounds, ledger: Ledger) -> list[Any] | None:
    """Enter the next round in the ledger, or else return the tasks that it waits for."""
    here, steps, number = context(), rounds.steps(ledger), ledger.rounds
    legs = [rounds.find(ledger, walker) or start for walker, start in enumerate(ledger.starts())]
    if behind := [walker for walker, leg in enumerate(legs) if leg.steps < steps]:
        orders = ledger.orders()
        if steps > SHORT_LEG and steps * ledger.walkers > SHORT_ROUND * min(rounds.instances, 64):
            label = f"{rounds.method} {rounds.study}"
            return [
                task(label, walk, rounds, ledger.plan, number, w, orders[w], legs[w], steps) for w in behind
            ]
        for walker in behind:
            before = legs[walker]
            leg = legs[walker] = walk_leg(
                ledger.problem, ledger.plan, orders[walker], before, steps, here.deadline
            )
            here.outcome.worked += leg.steps - before.steps
            rounds.bundle[_key(ledger.plan, number, walker)] = rounds.files.encode(leg)
            if leg.steps < steps:
                return []
    ledger.add(legs)
    return None


def walk(
    rounds: Rounds, plan: Plan, number: int, walker: int, orders: Orders, start: Leg, steps: int
) -> Fork | None:
    """One walker's leg of a long round."""
    here, name = context(), f"{rounds.name}.{_key(plan, number, walker)}"
    stored = rounds.files.load(name)
    before = stored if stored and start.steps <= stored.steps <= steps else start
    if before.steps == steps:
        return None
    leg = walk_leg(rounds.entry.load().problem, plan, orders, before, steps, here.deadline)
    rounds.files.save(name, leg)
    here.outcome.worked += leg.steps - before.steps
    if leg.steps == steps:
        return None
    return after(
        [], task(f"{rounds.method} {rounds.study}", walk, rounds, plan, number, walker, orders, start, steps)
    )
