"""The rounds of a walk as work units.

Every segment is kept as a checkpoint. Short rounds run within one task and share one file, so that many
small instances make few tasks and few files. In a long round each segment has a task and a file of its own.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from landscape_pipe.analyses.density import choice
from landscape_pipe.analyses.density.methods.populations import Populations
from landscape_pipe.analyses.density.methods.sampler import Rounds, Segment, Stepped
from landscape_pipe.analyses.density.plan import Plan, Walk
from landscape_pipe.core import codec
from landscape_pipe.core.identity import generator
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.sampling.probe import Scales, probe

SHORT_ROUND = 0.06  # estimated seconds, for a lone instance; among many, more
SHORT_SEGMENT = 0.003
Bundle = dict[str, object]
"""The instance's scales, the sampler that ran last, and each short segment, still encoded."""


@dataclass(frozen=True)
class Standing:
    """Where a walk stands between tasks. It is finished unless segments of a long round are `waiting`."""

    sampler: Rounds
    waiting: Sequence[Segment]
    held: Sequence[Stepped] = ()
    """The finished segments of that round, if the sampler can only take them all at once."""

    def __len__(self) -> int:
        return len(self.waiting)


@dataclass(frozen=True)
class ShortRounds(WorkUnit[Bundle, Standing]):
    """Enter the `finished` segments of a long round, if any. If that completes it, go on up to the next."""

    walk: Walk
    instances: int
    """Of the study."""
    standing: Standing | None = None
    finished: Sequence[Stepped] = ()

    @property
    def name(self) -> str:
        return self.walk.name

    def first(self, plan: Plan) -> Rounds:
        """How things stand before the first round."""
        return choice.begin(plan)

    def advance(self, saved: Bundle | None, context: Context) -> Advance[Bundle, Standing]:
        bundle, worked = saved or {}, 0.0
        before = dict(bundle)
        sampler = self.standing.sampler if self.standing else self._begin(bundle)
        if self.standing:
            held, rest = [*self.standing.held, *self.finished], self.standing.waiting[len(self.finished) :]
            if sampler.piecewise or not rest:
                sampler, held = sampler.after(held), []
            if rest:
                return Advance(bundle, Standing(sampler, rest, held), 0, **_progress(sampler))
        while (segments := sampler.segments()) and self._is_short(segments):
            states = []
            for segment in segments:
                key, known = self._find(segment, bundle, context)
                step = segment.advance(known, context)
                if step.worked:
                    bundle[key], worked = codec.encode(step.state), worked + step.worked
                if not step.result or (step.worked and context.deadline.passed):
                    return Advance(bundle, None, worked, **_progress(sampler))
                states.append(step.result)
            sampler = sampler.after(states)
        waiting = [dataclasses.replace(own, known=self._bundled(own, own.key, bundle)) for own in segments]
        progress: dict = _progress(sampler) | (
            {} if waiting else {"total": sampler.proposals, "foreseen": True}
        )
        remark = self._switch(sampler, bundle)
        changed = any(value is not before.get(key) for key, value in bundle.items())
        return Advance(bundle, Standing(sampler, waiting), worked, changed=changed, remark=remark, **progress)

    def _begin(self, bundle: Bundle) -> Rounds:
        instance = self.walk.instance
        if "scales" not in bundle:  # the same for all methods, so that they share their levels
            bundle["scales"] = probe(instance.problem, generator(instance.stream(self.walk.seed), "probe"))
        return self.first(Plan.make(self.walk, cast(Scales, bundle["scales"])))

    def _is_short(self, segments: Sequence[Segment]) -> bool:
        seconds = [segment.seconds for segment in segments]
        return max(seconds) <= SHORT_SEGMENT or sum(seconds) <= SHORT_ROUND * min(self.instances, 64)

    def _find(self, segment: Segment, bundle: Bundle, context: Context) -> tuple[str, Stepped | None]:
        """Where the segment is kept, and the furthest state that is not beyond its end."""
        key = segment.key
        if key in bundle and not self._bundled(segment, key, bundle):
            key = f"{key}.{segment.steps}"
        known = self._bundled(segment, key, bundle)
        if known and segment.finished(known):
            return key, known
        apart = cast(Stepped | None, context.load(segment.name))  # from a run in which the round was long
        usable = [own for own in (known, apart) if own and not segment.overshoots(own)]
        return key, max(usable, key=lambda own: own.steps, default=None)

    @staticmethod
    def _bundled(segment: Segment, key: str, bundle: Bundle) -> Stepped | None:
        state = cast(Stepped, codec.decode(cast(bytes, bundle[key]))) if key in bundle else None
        return None if state and segment.overshoots(state) else state

    def _switch(self, sampler: Rounds, bundle: Bundle) -> str:
        """A word for the user if an earlier run used the other sampler."""
        now = "populations" if isinstance(sampler, Populations) else "long walkers"
        earlier = bundle.get("sampler")
        if isinstance(sampler, choice.Piloting) or earlier == now:
            return ""
        bundle["sampler"] = now
        news = f"{self.walk.instance.name}: switching from {earlier} to {now}, so the walk starts again"
        return news if earlier else ""


def _progress(sampler: Rounds) -> dict:
    return {"done": sampler.proposals, "total": sampler.expected, "foreseen": sampler.foreseen}
