rule generate:
    """Generate or read the instances of a study."""
    input:
        pipeline.settings("generate"),
    output:
        directory(pipeline.file("instances.zarr")),
    log:
        pipeline.log("generate"),
    wildcard_constraints:
        study=pipeline.studies(),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("generate")
