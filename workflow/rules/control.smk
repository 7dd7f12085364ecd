rule control:
    """Optimal schedules from the master equation: control.zarr."""
    input:
        pipeline.needs("control"),
    output:
        done("control"),
    log:
        log_of("control"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER


rule plot_control:
    """Figures and tables of optimal control."""
    input:
        pipeline.needs("plot_control"),
    output:
        done("plot_control"),
    log:
        log_of("plot_control"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER
