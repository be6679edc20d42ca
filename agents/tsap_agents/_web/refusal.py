"""The error that the server sends when it refuses a request."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(Exception):
    """A request that is not carried out. By its `code` the page can say why in either language."""

    def __init__(self, status: int, code: str, reason: str | Exception) -> None:
        super().__init__(reason)
        self.status, self.code, self.reason = status, code, reason


@contextmanager
def refusing(code: str) -> Iterator[None]:
    """Turn a `ValueError` into a refusal with this code."""
    try:
        yield
    except ValueError as error:
        raise Refusal(400, code, error) from None
