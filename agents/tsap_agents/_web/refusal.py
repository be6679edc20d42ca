"""The server's way of saying no."""


class Refusal(Exception):
    """A request that is not carried out. By its `code` the page can say why in either language."""

    def __init__(self, status: int, code: str, reason: str | Exception) -> None:
        super().__init__(reason)
        self.status, self.code, self.reason = status, code, reason
