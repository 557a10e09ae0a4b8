"""Failures that are reported as a message, never as a traceback."""


class FluxError(Exception):
    """Something the user can fix. The message names the cause and the next step."""


class ToolError(Exception):
    """A tool call that cannot be carried out. The message goes back to the model."""


class ProviderError(FluxError):
    """A request that failed. `retry_after` is the wait in seconds that the server asked for."""

    def __init__(self, message: str, *, retryable: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after


class ContextOverflow(ProviderError):
    """The prompt did not fit. `limit` and `size` are in tokens, where the server named them."""

    def __init__(self, message: str, *, limit: int | None = None, size: int | None = None) -> None:
        super().__init__(message)
        self.limit = limit
        self.size = size


class StaleThinking(ProviderError):
    """The server refused thinking that was signed against another conversation."""


def explain(error: Exception) -> str:
    """Any failure as a message. A bug's traceback goes to a file, for a report."""
    if isinstance(error, FluxError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'A file operation failed'}: {error.strerror or error}. Check it, then try again."
    import traceback
    from contextlib import suppress

    from flux import files, masking, paths

    report = paths.home() / "crash.log"
    with suppress(OSError):
        files.write_private(report, masking.mask("".join(traceback.format_exception(error))).encode(errors="replace"))
    return f"Internal error ({error!r}). The conversation is saved. Please report it with {paths.display(report)}."
