import sys

# Every rule hands its job to the run's Dask cluster and waits, so none takes a core (threads: 0).
# Its output is a marker that stands for a store; see landscape_pipe.execution.markers.
PYTHON = sys.executable
ON_CLUSTER = "{PYTHON:q} -P -m landscape_pipe.execution.request {output[0]:q} {log:q}"


def done(stage):
    return f"{pipeline.output}/{{study}}/.done/{stage}-{{digest}}"


def log_of(stage):
    return f"{pipeline.output}/.logs/{{study}}/{stage}-{{digest}}.log"


wildcard_constraints:
    study="[^/]+",
    digest="[0-9a-f]+",
