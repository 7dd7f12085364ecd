"""What notebooks and scripts call. The package exports all of it as `lp.density`, `lp.ising` and so on."""
