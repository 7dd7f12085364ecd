"""From counted transitions to ln g, with its errors and its reliable levels."""
