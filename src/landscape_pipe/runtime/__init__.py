"""Runs any analysis: in threads, on a Dask client or under Slurm. It also keeps checkpoints and stores."""
