"""From counted transitions to ln g, with its errors and its reliable levels.

`sample` holds the counts, `solver` finds ln g, `ln_g` adds the errors and `reliability` the checks. `stored`
turns the result into variables of `density.zarr`, and back. "The thesis" is Heilmann (2005).
"""
