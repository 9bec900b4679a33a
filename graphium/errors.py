"""Every error that Graphium raises on purpose.

A message names the cause and, where there is one, the remedy. It is shown to users as it
stands, so it never holds a secret. Anything else that escapes is a bug.
"""


class GraphiumError(Exception):
    """The root of all Graphium's errors."""


class InvalidInput(GraphiumError):
    """A file, name or parameter cannot be used."""


class InvalidName(InvalidInput, ValueError):
    """A name breaks the rule for names. As a ValueError, pydantic reports it with its field."""


class TooLarge(InvalidInput):
    """Input goes past a stated limit."""


class NoRoad(InvalidInput):
    """A point is too far from any road that may be used. `index` counts the points from 0."""

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


class Unprocessable(InvalidInput):
    """The input is well formed, but what it asks for breaks a rule."""


class OsrmError(InvalidInput):
    """A request to OSRM's services has no answer, for a reason that OSRM has a code for."""

    def __init__(self, message: str, code: str = "InvalidValue") -> None:
        super().__init__(message)
        self.code = code


class Unauthorized(GraphiumError):
    """The account or its password is missing or wrong."""


class Forbidden(GraphiumError):
    """The account may not do this."""


class TooManyRequests(GraphiumError):
    """The caller has to slow down."""


class NotFound(GraphiumError):
    """There is no such graph, version, member or account."""


class Conflict(GraphiumError):
    """The request does not fit the present state."""


class RecordsWanted(Conflict):
    """The central asks a member for the records that it has lost."""


class UnknownDigest(Conflict):
    """Changes were sent against content that no retained version of the graph has."""


class KnownRows(Conflict):
    """An import was to make a version only of new rows, and a version has or had this `digest`."""

    def __init__(self, message: str, digest: str = "") -> None:
        super().__init__(message)
        self.digest = digest


class NetworkWanted(GraphiumError):
    """Work on a version can go on once the network for the mode in its message has been built."""


class Gone(GraphiumError):
    """The member has left or was evicted, and must join again under a new id."""


class RolloutFailed(GraphiumError):
    """A member stopped a publication or an activation. The current version is unchanged."""


class Unreachable(GraphiumError):
    """Another server gave no usable answer. It may or may not have acted on the request."""


class Unavailable(GraphiumError):
    """The server cannot answer now. Asking again later is safe."""


class Corrupt(Unavailable):
    """Stored or downloaded data does not match its hash."""


def named(name: str) -> type[GraphiumError] | None:
    """Return the error class that a reply or a failed job names."""
    found = globals().get(name)
    return found if isinstance(found, type) and issubclass(found, GraphiumError) else None


def is_bug(error: BaseException | None) -> bool:
    """Tell whether an error's traceback belongs in the log."""
    return error is not None and not isinstance(error, GraphiumError | OSError)
