"""The one kind of failure that is shown without a traceback."""


class LandscapeError(Exception):
    """Something the user can put right. The message names the cause and the fix."""
