"""From ln g to thermodynamics, peaks, latent heats and ground states.

Start with `thermodynamics.Canonical`, on which the others build. "The thesis" is Heilmann (2005).
"""
