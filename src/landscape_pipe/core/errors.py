"""The one kind of failure that is shown without a traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class LandscapeError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


@contextmanager
def explaining_a_full_disk() -> Iterator[None]:
    """Within this context, turn the system's error for a full disk into a `LandscapeError` with advice.

    Yields:
        Nothing; it is used in a `with` statement.
    """
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        advice = "free some space, and the same command resumes the run"
        raise LandscapeError(f"the disk or your quota is full; {advice}") from None
