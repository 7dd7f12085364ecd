rule walk_density:
    """Count proposed transitions between energy levels: transitions.zarr."""
    input:
        pipeline.needs("walk_density"),
    output:
        done("walk_density"),
    log:
        log_of("walk_density"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER


rule reduce_density:
    """Solve for ln g and the thermodynamics: density.zarr."""
    input:
        pipeline.needs("reduce_density"),
    output:
        done("reduce_density"),
    log:
        log_of("reduce_density"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER


rule plot_density:
    """Figures and tables of the density of states."""
    input:
        pipeline.needs("plot_density"),
    output:
        done("plot_density"),
    log:
        log_of("plot_density"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER
