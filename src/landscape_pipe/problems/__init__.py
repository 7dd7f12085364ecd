"""Combinatorial problems, all behind the protocol in `base.Problem`."""
