rule walk_density:
    """Count proposed transitions between energy levels."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.settings("walk_density"),
    output:
        directory(pipeline.file("transitions.zarr")),
    log:
        pipeline.log("walk_density"),
    wildcard_constraints:
        study=pipeline.studies("density"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("walk_density")


rule walk_overlap:
    """Anneal pairs of populations for the overlap."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.file("transitions.zarr"),
        pipeline.settings("walk_overlap"),
    output:
        directory(pipeline.file("overlap.zarr")),
    log:
        pipeline.log("walk_overlap"),
    wildcard_constraints:
        study=pipeline.studies_with("walk_overlap"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("walk_overlap")


rule reduce_density:
    """Solve for ln g and the thermodynamics."""
    input:
        pipeline.file("instances.zarr"),
        pipeline.file("transitions.zarr"),
        pipeline.output_if_any("walk_overlap"),
        pipeline.settings("reduce_density"),
    output:
        directory(pipeline.file("density.zarr")),
    log:
        pipeline.log("reduce_density"),
    wildcard_constraints:
        study=pipeline.studies("density"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("reduce_density")


rule plot_density:
    """Its figures and tables."""
    input:
        pipeline.file("density.zarr"),
        pipeline.settings("plot_density"),
    output:
        report(
            directory(pipeline.figure_folder("density")),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Density of states",
            labels={"figure": "{figure}"},
        ),
        pipeline.figures("density"),
    log:
        pipeline.log("plot_density"),
    wildcard_constraints:
        study=pipeline.studies("density"),
    params:
        captions=pipeline.captions("density"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("plot_density")
