rule walk_relaxation:
    """Stream the energy autocorrelation of Metropolis runs."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.settings("walk_relaxation"),
    output:
        directory(pipeline.file("autocorrelation.zarr")),
    log:
        pipeline.log("walk_relaxation"),
    wildcard_constraints:
        study=pipeline.studies("relaxation"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("walk_relaxation")


rule fit_relaxation:
    """Fit relaxation times and their Arrhenius form."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.file("autocorrelation.zarr"),
        pipeline.settings("fit_relaxation"),
    output:
        directory(pipeline.file("relaxation.zarr")),
    log:
        pipeline.log("fit_relaxation"),
    wildcard_constraints:
        study=pipeline.studies("relaxation"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("fit_relaxation")


rule plot_relaxation:
    """Its figures and tables."""
    input:
        pipeline.file("relaxation.zarr"),
        pipeline.settings("plot_relaxation"),
    output:
        report(
            directory(pipeline.figure_folder("relaxation")),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Relaxation",
            labels={"figure": "{figure}"},
        ),
        pipeline.figures("relaxation"),
    log:
        pipeline.log("plot_relaxation"),
    wildcard_constraints:
        study=pipeline.studies("relaxation"),
    params:
        captions=pipeline.captions("relaxation"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("plot_relaxation")
