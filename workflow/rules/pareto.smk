rule pareto:
    """Find the Pareto front of the study's instances."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.settings("pareto"),
    output:
        directory(pipeline.file("pareto.zarr")),
    log:
        pipeline.log("pareto"),
    wildcard_constraints:
        study=pipeline.studies("pareto"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("pareto")


rule plot_pareto:
    """Its figures and tables."""
    input:
        pipeline.file("pareto.zarr"),
        pipeline.settings("plot_pareto"),
    output:
        report(
            directory(pipeline.figure_folder("pareto")),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Pareto front",
            labels={"figure": "{figure}"},
        ),
        pipeline.figures("pareto"),
    log:
        pipeline.log("plot_pareto"),
    wildcard_constraints:
        study=pipeline.studies("pareto"),
    params:
        captions=pipeline.captions("pareto"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("plot_pareto")
