"""The density of states from transition counts, and the thermodynamics that follows from it."""
