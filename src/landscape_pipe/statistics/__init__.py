"""Error bars, effective sizes, and the thresholds that decide whether a number is given."""
