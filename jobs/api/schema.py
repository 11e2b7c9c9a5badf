"""Adjusts drf-spectacular to this API."""

from typing import Any

from drf_spectacular.openapi import AutoSchema


class Schema(AutoSchema):
    def _is_list_view(self, serializer: Any = None) -> bool:
        """A listing is an object with a list in it, and never a bare array."""
        return False


def without_trailing_slashes(endpoints: list[tuple[Any, ...]], **_: Any) -> list[tuple[Any, ...]]:
    return [(path.rstrip("/"), *rest) for path, *rest in endpoints]
