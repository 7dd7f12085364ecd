"""Dask workers under Slurm: in jobs of their own (`jobs`), or within the run's job (`allocation`)."""
