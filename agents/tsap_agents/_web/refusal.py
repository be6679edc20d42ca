"""The server's way of saying no."""


class Refusal(Exception):
    """A request that is not carried out. By its `code` the page can say why in either language."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code
