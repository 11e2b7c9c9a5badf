from functools import cache

from django.utils.module_loading import import_string

from channels_delivery.channels.base import Channel
from channels_delivery.target import Target

_BUILT_IN = {"web": "web.Web", "webhook": "webhook.Webhook"}


class ChannelError(ValueError):
    """A channel or chat that nothing can be sent to. The message says why."""


def channel_names() -> list[str]:
    return sorted(_BUILT_IN)


@cache
def channel_named(name: str) -> Channel:
    if name not in _BUILT_IN:
        raise ChannelError(f"There is no channel {name!r}. Use one of: {', '.join(channel_names())}.")
    return import_string(f"channels_delivery.channels.{_BUILT_IN[name]}")()


def check_target(target: Target) -> None:
    if channel_named(target.channel).needs_chat and not target.chat_id:
        raise ChannelError(f"The channel {target.channel} needs a chat id.")
