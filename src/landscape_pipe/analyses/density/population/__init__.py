"""parQ by population annealing (Hukushima and Iba 2003; Machta 2010).

Many walkers are annealed as in the thesis, but resampled at each step, so that they do not lag behind
equilibrium. A `pilot` fixes the temperatures, each population makes one `anneal`, and `ensemble` decides how
many there are and weighs their counts.
"""
