"""What a channel has to provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from rest_framework import serializers


class SendError(Exception):
    """`passing` means that a later try may work; `unknown`, that the service may have taken this one."""

    def __init__(
        self, message: str, *, passing: bool = False, unknown: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.passing, self.unknown, self.retry_after = passing or unknown, unknown, retry_after


class HttpUrlField(serializers.RegexField):
    def __init__(self, **options: Any) -> None:
        errors = {"invalid": "Give a URL that starts with http:// or https://."}
        super().__init__(r"^https?://[^\s/?#]+\S*$", max_length=2000, error_messages=errors, **options)


class Config(serializers.Serializer):
    """An account's settings. Fields marked `write_only` are secrets."""

    base_url = HttpUrlField(required=False)


@dataclass(frozen=True)
class Part:
    chat_id: str
    text: str
    key: str
    """The same on every try of this part, for the service's own duplicate check."""
    details: dict[str, Any]


class Channel(ABC):
    config: ClassVar[type[Config]] = Config
    needs_chat: ClassVar[bool] = True
    needs_account: ClassVar[bool] = True

    def split(self, text: str) -> list[str]:
        return [text]

    @abstractmethod
    async def send(self, config: dict[str, Any], part: Part) -> str:
        """The service's id for the message, or an empty string if it gives none. Raises SendError."""
