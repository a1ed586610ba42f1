"""Errors, as they cross the network."""

from typing import Any

# These arrive as themselves, with the message that a local call would give.
_AS_LOCAL = {MemoryError: 413, ValueError: 422, TypeError: 422}


class ServerError(RuntimeError):
    """The server refused a request, or failed at it."""

    def __init__(self, message: str, status: int = 500) -> None:
        super().__init__(message)
        self.status = status


class GoneError(ServerError):
    """The server does not have the table or the job, or no longer has it."""

    def __init__(self, message: str, status: int = 404) -> None:
        super().__init__(message, status)


def problem_of(error: BaseException) -> tuple[int, dict[str, str]]:
    """The status and the body that report an error."""
    if isinstance(error, ServerError):
        return error.status, {"error": type(error).__name__, "message": str(error)}
    if isinstance(error, OverflowError):  # JSON's integers have no largest value
        error = ValueError(f"A number in the request is too large: {error}.")
    for kind, status in _AS_LOCAL.items():
        if isinstance(error, kind):
            message = str(error) or f"The server met a {kind.__name__}."
            return status, {"error": kind.__name__, "message": message}
    message = f"The server failed with {type(error).__name__}. Its log has the details."
    return 500, {"error": ServerError.__name__, "message": message}


def error_of(status: int, problem: dict[str, Any]) -> Exception:
    for kind in _AS_LOCAL:
        if problem["error"] == kind.__name__:
            return kind(problem["message"])
    refusal = GoneError if problem["error"] == GoneError.__name__ else ServerError
    return refusal(problem["message"], status)
