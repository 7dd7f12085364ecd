"""The workflow's stages as tasks: they join config, science and storage."""
