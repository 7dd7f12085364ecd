rule walk_relaxation:
    """Stream the energy autocorrelation of Metropolis runs: autocorrelation.zarr."""
    input:
        pipeline.needs("walk_relaxation"),
    output:
        done("walk_relaxation"),
    log:
        log_of("walk_relaxation"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER


rule fit_relaxation:
    """Fit relaxation times and their Arrhenius form: relaxation.zarr."""
    input:
        pipeline.needs("fit_relaxation"),
    output:
        done("fit_relaxation"),
    log:
        log_of("fit_relaxation"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER


rule plot_relaxation:
    """Figures and tables of relaxation."""
    input:
        pipeline.needs("plot_relaxation"),
    output:
        done("plot_relaxation"),
    log:
        log_of("plot_relaxation"),
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER
