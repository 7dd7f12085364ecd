"""What the Snakefile needs: the config, its stages, and the process that hosts a run's cluster.

A rule's command (`request`) asks the `host` to do its job, and waits. `rules` says what that is.
"""
