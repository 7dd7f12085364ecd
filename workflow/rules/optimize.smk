rule optimize:
    """Run the optimisers: optimization.zarr, and the best states in best/."""
    input:
        pipeline.needs("optimize"),
    output:
        done("optimize"),
    log:
        log_of("optimize"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER


rule plot_optimize:
    """Figures and tables of optimisation."""
    input:
        pipeline.needs("plot_optimize"),
    output:
        done("plot_optimize"),
    log:
        log_of("plot_optimize"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER
