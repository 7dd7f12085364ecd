"""Running stages: work units, the cluster that serves a run, and knowing what is done."""
