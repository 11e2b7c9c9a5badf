"""Sends what the outbox holds: many chats at once, and one part at a time in each."""

import asyncio
import contextlib
import logging

from django.conf import settings
from django.utils import timezone

from channels_delivery import outbox
from channels_delivery.channels.base import Part, SendError
from channels_delivery.plumbing.loop import in_database_patiently, stopping
from channels_delivery.plumbing.sealing import SealError
from channels_delivery.registry import ChannelError, channel_named

MOST_CHATS_AT_ONCE = 200

logger = logging.getLogger(__name__)


class Sender:
    def __init__(self) -> None:
        self._draining = False
        self._news = asyncio.Event()

    async def drain(self) -> None:
        """Send until nothing is due before the next sweep. A second caller only wakes the first."""
        self._news.set()
        if not self._draining:
            self._draining = True
            try:
                await self._drain()
            finally:
                self._draining = False

    async def _drain(self) -> None:
        sending: set[asyncio.Task[outbox.Turn]] = set()
        while sending or not stopping.is_set():
            self._news.clear()
            if done := {task for task in sending if task.done()}:
                sending -= done
                await in_database_patiently(outbox.record_turns, [task.result() for task in done])
            wait = horizon = settings.CRONSITE_SWEEP_SECONDS
            if (room := MOST_CHATS_AT_ONCE - len(sending)) and not stopping.is_set():
                for turn in await in_database_patiently(outbox.lease_turns, room):
                    sending.add(task := asyncio.create_task(_take(turn)))
                    task.add_done_callback(lambda _: self._news.set())
                if due := await in_database_patiently(outbox.next_due):
                    wait = min(horizon, max((due - timezone.now()).total_seconds(), 0.01))
            if not sending and wait == horizon and not self._news.is_set():
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), wait)


async def _take(turn: outbox.Turn) -> outbox.Turn:
    if turn.error:
        return turn
    try:
        async with asyncio.timeout(settings.CRONSITE_DELIVERY_TIMEOUT):
            await _send_next_part(turn)
    except SendError as error:
        turn.error = error
    except (ChannelError, SealError) as error:
        turn.error = SendError(str(error))
    except TimeoutError:
        turn.error = SendError("The service did not answer in time.", unknown=True)
    except Exception as error:
        # The error's text may hold a URL with a secret in it.
        logger.error("Delivery %s broke with %s", turn.delivery.id, type(error).__name__)
        turn.error = SendError(f"The channel broke with {type(error).__name__}.")
    return turn


async def _send_next_part(turn: outbox.Turn) -> None:
    delivery, account = turn.delivery, turn.account
    channel = channel_named(delivery.channel)
    if account is None and channel.needs_account:
        raise SendError(f"There is no account {delivery.channel}/{delivery.account_id}. Add it, then resend.")
    if account and not account.serves(delivery.sender):
        raise SendError(f"The account {account} does not send for the agent {delivery.sender}.")
    texts, index = channel.split(delivery.text), len(delivery.message_ids)
    part = Part(delivery.chat_id, texts[index], f"{delivery.key.hex}-{index}", delivery.details)
    turn.message_id = await channel.send(account.config if account else {}, part)
    turn.was_last_part = index == len(texts) - 1


sender = Sender()
