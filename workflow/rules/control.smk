rule control:
    """Find optimal schedules from the master equation."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.settings("control"),
    output:
        directory(pipeline.file("control.zarr")),
    log:
        pipeline.log("control"),
    wildcard_constraints:
        study=pipeline.studies("control"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("control")


rule plot_control:
    """Its figures and tables."""
    input:
        pipeline.file("control.zarr"),
        pipeline.settings("plot_control"),
    output:
        report(
            directory(pipeline.figure_folder("control")),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Optimal control",
            labels={"figure": "{figure}"},
        ),
        pipeline.figures("control"),
    log:
        pipeline.log("plot_control"),
    wildcard_constraints:
        study=pipeline.studies("control"),
    params:
        captions=pipeline.captions("control"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("plot_control")
