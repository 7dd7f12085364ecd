"""Sizes beyond which input is refused at once."""

MOST_VARIABLES = 4_200_000
MOST_EDGES = 25_000_000  # also couplings, and entries of a table of distances
MOST_TOWNS = 65_000  # a town's number has 16 bits
MOST_COLORS = 10_000
MOST_BYTES = 2_000_000_000  # of an instance file
MOST_LINES = 60_000_000  # likewise
KAC_WARD_SIDE = 128
MOST_INSTANCES = 100_000
MOST_STEPS = 10**13  # of one walker, which cannot be shared among cores: some days
