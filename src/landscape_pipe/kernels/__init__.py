"""Numba kernels and their thin drivers: arrays in, arrays out.

- `primitives`: what kernels are made of
- `walkers`: sampling with one walker at a time, and exact treatments of all states
- `populations`: many walkers at one temperature
- `search`: looking for low states

Every kernel can be stopped and continued with the same result, bit for bit. That is what lets tasks end by
the clock without the clock entering the numbers.

A few habits recur in all of them:

- A kernel is written once for all problems. It calls placeholders such as `delta`, and tests switches such
  as `BINNED`, which are filled in when it is compiled (see `core.jit`). A switch costs nothing at run time.
- A move is a pair of indices (a, b), mostly a variable and its new value. Energies are raw (see `Problem`).
- Kernels cannot allocate, so their drivers hand them scratch arrays.
- `U(k)` makes an index unsigned, which spares Numba its test for negative ones. A negative k becomes huge,
  so `U(k) < U(n)` tests both ends of a range at once. `I32(x)` keeps a value narrow, so that more of them fit
  in a vector register. Do not let one variable hold signed and unsigned values: Numba makes it a float.
- A branch on a random outcome is mispredicted often. Where that matters, `mask` turns the condition into a
  word with all bits set or none, and `x & mask` is x or 0.
"""
