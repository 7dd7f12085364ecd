"""The overlap q = Σ s s′ / N of two independent copies (Edwards and Anderson 1975), and the magnetisation.

Neither follows from g(E), so pairs of populations are annealed through the temperatures of the study.
`pairs` walks one pair, `rounds` decides how many there are, and `exact` enumerates. The option
`overlap` of the density runs this as a stage, through the names below.
"""

from landscape_pipe.analyses.overlap.exact import enumerated
from landscape_pipe.analyses.overlap.plan import Request, forecast, require_spins
from landscape_pipe.analyses.overlap.rounds import results, walk

__all__ = ["Request", "enumerated", "forecast", "require_spins", "results", "walk"]
