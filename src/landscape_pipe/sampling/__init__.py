"""Ways to walk a problem that several analyses share."""
