"""What is kept on disk: Zarr stores, the instances in one of them, and walkers' checkpoints."""
