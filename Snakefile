"""Instances -> walkers -> reductions -> figures -> report. See README.md."""

from landscape_pipe.stages.snakemake import Pipeline

pipeline = Pipeline(workflow)


include: "workflow/rules/common.smk"
include: "workflow/rules/instances.smk"
include: "workflow/rules/density.smk"
include: "workflow/rules/relaxation.smk"
include: "workflow/rules/optimize.smk"
include: "workflow/rules/control.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        pipeline.markers(),


onstart:
    pipeline.start()


onsuccess:
    pipeline.finish()
