from typing import Any

from channels_delivery.channels.base import Channel, Part


class Web(Channel):
    """The inbox, which holds every result already."""

    needs_chat = needs_account = False

    async def send(self, config: dict[str, Any], part: Part) -> str:
        return ""
