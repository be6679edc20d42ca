"""The server's way of saying no."""

from typing import Any

from tsap_env._support.language import Message, catalogue, translated


class Refusal(Exception):
    """A request that is not carried out. By its `code` the page can say why in either language."""

    def __init__(self, status: int, code: str, reason: str | Exception) -> None:
        super().__init__(reason)
        self.status, self.code = status, code


def in_russian(error: Exception) -> str | None:
    """None if a part of it would stay English."""
    return translated(_message(error), "ru") if _has_russian(error) else None


def _message(reason: Any) -> Any:
    return _message(reason.args[0]) if isinstance(reason, Exception) and reason.args else reason


def _has_russian(reason: Any) -> bool:
    message = _message(reason)
    template = catalogue()["ru"].get(message.template) if isinstance(message, Message) else None
    return template is not None and all(
        _has_russian(value)
        for name, value in message.values.items()
        if isinstance(value, Message | Exception) and f"{{{name}}}" in template
    )
