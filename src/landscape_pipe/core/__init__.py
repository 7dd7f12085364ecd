"""What all other folders build on: errors, digests, checkpoints as bytes, config sections and compiling."""
