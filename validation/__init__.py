"""Long statistical checks against exact and published results. See docs/validation.md."""
