"""Long statistical checks against exact and published results. See docs/reference/validation.md."""
