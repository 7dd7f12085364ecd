"""From ln g to thermodynamics, peaks, latent heats and ground states."""
