"""The outbox's rows: what is waiting, who may send it now, and what came of a try."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Min, OuterRef, Subquery
from django.dispatch import Signal
from django.utils import timezone

from channels_delivery.channels.base import SendError
from channels_delivery.models import Account, ChatQueue, Delivery
from channels_delivery.plumbing.broker import publish_on_commit
from channels_delivery.plumbing.bulk import insert_rows, update_rows
from channels_delivery.plumbing.text import storable
from channels_delivery.target import Target

DELIVER_TASK = "channels_delivery.tasks.deliver"
LONGEST_WAIT = 3600

deliveries_finished = Signal()
"""Sent with `deliveries`, inside the transaction that ends them."""


@dataclass(frozen=True)
class Outgoing:
    target: Target
    text: str
    source: str
    sender: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class Turn:
    """A leased chat, its oldest delivery, and then what came of sending that delivery's next part."""

    queue: ChatQueue
    delivery: Delivery
    account: Account | None
    message_id: str = ""
    was_last_part: bool = False
    error: SendError | None = None


def enqueue(messages: Sequence[Outgoing]) -> None:
    """Call this in the transaction that makes the messages true."""
    if not messages:
        return
    now = timezone.now()
    # The empty update locks each chat's row, so that a sender cannot close the chat and miss these.
    insert_rows(
        ChatQueue,
        [{**target._asdict(), "due_at": now} for target in sorted({message.target for message in messages})],
        "ON CONFLICT (channel, account_id, chat_id) DO UPDATE SET channel = excluded.channel",
    )
    rows = [
        {
            **message.target._asdict(),
            "key": uuid.uuid4().hex,
            "text": message.text,
            "source": message.source,
            "sender": message.sender,
            "details": message.details,
        }
        for message in messages
    ]
    insert_rows(Delivery, rows)
    publish_on_commit(DELIVER_TASK)


def next_due() -> datetime | None:
    return ChatQueue.objects.aggregate(due=Min("due_at"))["due"]


@transaction.atomic
def lease_turns(most: int) -> list[Turn]:
    now, lease = timezone.now(), uuid.uuid4().hex
    oldest = Delivery.objects.filter(
        status=Delivery.Status.PENDING, **{name: OuterRef(name) for name in Target._fields}
    ).order_by("id")
    due = ChatQueue.objects.filter(due_at__lte=now).order_by("due_at").select_for_update(skip_locked=True)
    queues = due.in_bulk(list(due.values_list("id", flat=True)[:most]))
    if not queues:
        return []
    # Read only once the locks are held, or a delivery that was committed meanwhile would be missed.
    chats = ChatQueue.objects.filter(id__in=queues)
    heads = dict(chats.values_list("id", Subquery(oldest.values("id")[:1])))
    chats.filter(id__in=[queue_id for queue_id, head in heads.items() if head is None]).delete()
    chats.update(lease=lease, due_at=now + timedelta(seconds=settings.CRONSITE_DELIVERY_TIMEOUT + 10))
    deliveries = Delivery.objects.in_bulk([head for head in heads.values() if head])
    named = Account.objects.filter(account_id__in={queue.account_id for queue in queues.values()})
    accounts = {(account.channel, account.account_id): account for account in named}
    turns = []
    for queue in (queue for queue in queues.values() if heads[queue.id]):
        turn = Turn(queue, deliveries[heads[queue.id]], accounts.get((queue.channel, queue.account_id)))
        if queue.lease:
            turn.error = SendError("The worker stopped while it was sending.", unknown=True, retry_after=0)
        queue.lease = lease
        turns.append(turn)
    return turns


@transaction.atomic
def record_turns(turns: Sequence[Turn]) -> None:
    queues = ChatQueue.objects.filter(id__in=[turn.queue.id for turn in turns])
    leases = dict(queues.order_by(*Target._fields).select_for_update().values_list("id", "lease"))
    turns = [turn for turn in turns if leases.get(turn.queue.id) == turn.queue.lease]
    now = timezone.now()
    outcomes = [_outcome(turn, now) for turn in turns]
    update_rows(Delivery, [row for row, _ in outcomes])
    update_rows(
        ChatQueue,
        [
            {"id": turn.queue.id, "lease": "", "due_at": now + timedelta(seconds=wait)}
            for turn, (_, wait) in zip(turns, outcomes, strict=True)
        ],
    )
    if finished := [row["id"] for row, _ in outcomes if row["finished_at"]]:
        deliveries_finished.send(Delivery, deliveries=list(Delivery.objects.filter(id__in=finished)))


def _outcome(turn: Turn, now: datetime) -> tuple[dict[str, Any], float]:
    """The delivery's new row, and how long its chat then waits."""
    delivery, error = turn.delivery, turn.error
    status, wait, message = Delivery.Status.PENDING, 0.0, ""
    message_ids, tries = delivery.message_ids, delivery.failed_tries
    if error is None:
        message_ids = [*message_ids, turn.message_id]
        if turn.was_last_part:
            status = Delivery.Status.SENT
    else:
        outcome = Delivery.Status.UNKNOWN if error.unknown else Delivery.Status.FAILED
        message = storable(str(error), 2000)
        tries = [*tries, {"at": now.isoformat(), "outcome": outcome, "error": message}]
        if error.passing and len(tries) < settings.CRONSITE_DELIVERY_TRIES:
            wait = min(
                2 ** (len(tries) - 1) if error.retry_after is None else error.retry_after, LONGEST_WAIT
            )
        else:
            status = outcome
    row = {
        "id": delivery.id,
        "status": status,
        "message_ids": message_ids,
        "failed_tries": tries,
        "error": message,
        "finished_at": None if status == Delivery.Status.PENDING else now,
    }
    return row, wait
