"""Relaxation times from the energy autocorrelation, and their Arrhenius form (Gehring et al. 2003)."""
