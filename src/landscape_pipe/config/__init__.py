"""The config file: its schema, and reading it with helpful errors."""
