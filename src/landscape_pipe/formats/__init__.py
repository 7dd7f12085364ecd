"""Readers of instance files. Each gives the right data or an error with file, line and cause."""
