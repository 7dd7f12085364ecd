"""The overlap q = Σ s s′ / N of two independent copies (Edwards and Anderson 1975), and the magnetisation.

Neither follows from g(E), so with `overlap: true` pairs of populations are annealed through the temperatures
of the study. `pairs` walks one pair, `ensemble` decides how many there are, and `enumerated` is exact.
"""

VERSION = 1  # raise when a change alters what the pairs count
