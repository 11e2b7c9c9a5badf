from channels_delivery.channels.base import Channel, Part, Settings


class Web(Channel):
    """The inbox, which holds every result already."""

    needs_chat = needs_account = False
    dedupes = is_feed = True

    async def send(self, config: Settings, part: Part) -> str:
        return ""
