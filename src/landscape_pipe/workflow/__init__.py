"""What the Snakefile needs: the config, its stages, and the process that hosts a run's cluster.

The Snakefile makes a `pipeline.Pipeline`, which reads the `config` and lays out the jobs as a `graph`. Before
the first job, it keeps any outdated stores (`upgrade`), and starts the `host` (`launch`), a process that owns
the Dask cluster. The command of each rule is a `request` to the host, which does what `rules` says and leaves
one of the `receipts`. From those, the next run knows what is up to date.
"""
