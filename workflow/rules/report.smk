rule report:
    """One self-contained page over all studies."""
    input:
        pipeline.markers()[:-1],
    output:
        pipeline.markers()[-1],
        f"{pipeline.output}/report.html",
    log:
        f"{pipeline.output}/.logs/report.log",
    threads: 0
    resources:
        stages=1,
    shell:
        ON_CLUSTER
