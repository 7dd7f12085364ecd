"""The optimisers of Heilmann (2005), chapter 3, and schedules designed from a measured landscape."""
