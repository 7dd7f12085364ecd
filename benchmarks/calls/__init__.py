"""Every analysis and every kind of problem beside a peer; see `__main__.py`."""
