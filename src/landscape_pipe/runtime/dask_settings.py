"""The settings of Dask in a cluster that a run starts. They overrule the user's Dask config."""

EVERYWHERE: dict[str, object] = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1 minute",  # Numba holds the GIL while it compiles
    "distributed.admin.tick.interval": "250 ms",  # the usual 20 ms keep each idle process busy
    "distributed.admin.large-graph-warning-threshold": "1 GB",
    "distributed.scheduler.allowed-failures": 2,  # a task is given up when more workers have died on it
    # The rest are Dask's defaults. Other values, left over from another project, would end workers or the
    # scheduler. Settings of the network are not among them, since a site may need its own.
    "temporary-directory": None,
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
    "distributed.scheduler.worker-ttl": "5 minutes",
    "distributed.worker.lifetime.duration": None,
    "distributed.worker.lifetime.stagger": "0 seconds",
    "distributed.worker.lifetime.restart": False,
    "distributed.scheduler.preload": [],
    "distributed.worker.preload": [],
    "distributed.nanny.preload": [],
    "distributed.client.preload": [],
}
LOCAL = EVERYWHERE | {
    "distributed.worker.multiprocessing-method": "forkserver",
    # Tasks queue up at the worker that has their inputs, and an idle one would take its share only after 1 s.
    "distributed.scheduler.work-stealing-interval": "100 ms",
}
ON_SLURM = EVERYWHERE | {
    "distributed.scheduler.allowed-failures": 10,  # wall times and scancel are no fault of the task's
    "distributed.scheduler.worker-saturation": 1.0,  # or an urgent task would wait behind a queued one
}
