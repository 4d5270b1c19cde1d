"""The wording of failures that the user can fix."""


def describe(error: Exception) -> str | None:
    """One message for an expected failure, or None for a bug, which keeps its traceback."""
    from pydantic import ValidationError

    from stream_fmm.errors import StreamFMMError

    if isinstance(error, StreamFMMError):
        return str(error)
    if isinstance(error, ValidationError):
        # Values are left out, since one of them may be the token.
        return "; ".join(_setting(problem["loc"], problem["msg"]) for problem in error.errors())
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return None


def _setting(location: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ")
    return f"{location[0]} (STREAM_FMM_{str(location[0]).upper()}): {message}" if location else message
