"""The refusals of the service. Each can be pickled, so it may cross from an owner to a front end."""

from stream_fmm.errors import StreamFMMError


class Refusal(StreamFMMError):
    """A request was not carried out. The message says why, and `status` is its HTTP status."""

    status = 422


class Unreadable(Refusal):
    status = 400


class Unauthorized(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class UnknownEncoding(Refusal):
    status = 415


class Unavailable(Refusal):
    """The server is overloaded, or its store cannot be used just now. The request may be sent again."""

    status = 503


class StoreError(Unavailable):
    """The database failed, or may not be opened."""


class Damaged(StoreError):
    """The database found its own pages damaged."""
