"""The exceptions that the library raises."""


class StreamFMMError(Exception):
    """Root of every error raised on purpose."""


class InputError(StreamFMMError, ValueError):
    """An argument cannot be used. Nothing was changed, and the message says how to fix the call."""


class LimitError(InputError):
    """An input is past a stated limit. Nothing was changed."""


class FormatError(StreamFMMError, ValueError):
    """Stored bytes are damaged, of another kind, or written by a newer release."""


class NotFoundError(InputError, LookupError):
    """There is no such stream, label or class."""


class SplitError(LimitError):
    """One call would do too much. The same input is taken in smaller parts."""
