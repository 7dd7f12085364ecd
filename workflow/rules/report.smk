rule report:
    """One self-contained page over all studies."""
    input:
        pipeline.results(),
        pipeline.settings("report"),
    output:
        pipeline.path("report.html"),
    log:
        pipeline.path(".logs/report.log"),
    localrule: True
    threads: 0
    resources:
        stages=pipeline.prepare_run,
    shell:
        pipeline.command("report")
