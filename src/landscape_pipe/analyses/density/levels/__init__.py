"""The energy levels or bins of an instance, and what is counted in them."""
