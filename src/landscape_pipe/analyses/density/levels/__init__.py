"""The energy levels or bins of an instance, and what is counted in them.

`binning` chooses the levels of discrete states, and `uneven` lays bins of growing width where it needs them.
`continuum` bins a continuous spectrum. `cells` tells what a choice costs in memory. `counts` holds Q̃, the
matrix of the moves that walkers have proposed from each level to each other.
"""
