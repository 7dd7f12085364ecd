rule optimize:
    """Run the optimisers. The best states also go to best/."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.needs("optimize"),
        pipeline.settings("optimize"),
    output:
        directory(pipeline.file("optimization.zarr")),
    log:
        pipeline.log("optimize"),
    wildcard_constraints:
        study=pipeline.studies("optimize"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("optimize")


rule plot_optimize:
    """Its figures and tables."""
    input:
        pipeline.file("optimization.zarr"),
        pipeline.settings("plot_optimize"),
    output:
        report(
            directory(pipeline.figure_folder("optimize")),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Optimisation",
            labels={"figure": "{figure}"},
        ),
        pipeline.figures("optimize"),
    log:
        pipeline.log("plot_optimize"),
    wildcard_constraints:
        study=pipeline.studies("optimize"),
    params:
        captions=pipeline.captions("optimize"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("plot_optimize")
