rule minima:
    """Count the local minima, and flood the lowest."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.settings("minima"),
    output:
        directory(pipeline.file("minima.zarr")),
    log:
        pipeline.log("minima"),
    wildcard_constraints:
        study=pipeline.studies("minima"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("minima")


rule plot_minima:
    """Its figures and tables."""
    input:
        pipeline.file("minima.zarr"),
        pipeline.settings("plot_minima"),
    output:
        report(
            directory(pipeline.figure_folder("minima")),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Local minima",
            labels={"figure": "{figure}"},
        ),
        pipeline.figures("minima"),
    log:
        pipeline.log("plot_minima"),
    wildcard_constraints:
        study=pipeline.studies("minima"),
    params:
        captions=pipeline.captions("minima"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("plot_minima")
