rule generate:
    """Generate or read the instances of a study: instances.zarr."""
    output:
        done("generate"),
    log:
        log_of("generate"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER
