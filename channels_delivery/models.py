import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from channels_delivery.plumbing.sealing import seal, unseal
from channels_delivery.target import DEFAULT_ACCOUNT, Target


class Account(models.Model):
    """One bot, webhook or mailbox on a channel."""

    channel = models.CharField(max_length=40)
    account_id = models.CharField(max_length=100, default=DEFAULT_ACCOUNT)
    sealed_config = models.TextField(editable=False)
    agents = models.JSONField(default=list, blank=True, help_text="Who may send through it. Empty means all.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "account_id"], name="account_name")]

    def __str__(self) -> str:
        return f"{self.channel}/{self.account_id}"

    @property
    def config(self) -> dict[str, Any]:
        return unseal(self.sealed_config)

    @config.setter
    def config(self, value: dict[str, Any]) -> None:
        self.sealed_config = seal(value)

    def serves(self, sender: str) -> bool:
        """The install's own messages have no sender, and may use any account."""
        return not sender or not self.agents or sender in self.agents


class Delivery(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        UNKNOWN = "unknown"

    key = models.UUIDField(default=uuid.uuid4, editable=False, help_text="The same on every try.")
    source = models.CharField(max_length=100, db_index=True, help_text="What it is for, such as run:12.")
    sender = models.CharField(max_length=64, blank=True)
    channel = models.CharField(max_length=40)
    account_id = models.CharField(max_length=100)
    chat_id = models.CharField(max_length=255, blank=True)
    text = models.TextField()
    details = models.JSONField(default=dict, blank=True, help_text="Facts that a webhook passes on.")
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    message_ids = models.JSONField(default=list, blank=True, help_text="One for each part sent.")
    failed_tries = models.JSONField(default=list, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["channel", "account_id", "chat_id", "id"],
                condition=Q(status="pending"),
                name="delivery_pending",
            )
        ]

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"

    @property
    def target(self) -> Target:
        return Target(self.channel, self.account_id, self.chat_id)


class ChatQueue(models.Model):
    """A chat with pending deliveries. Whoever leases this row sends the oldest one's next part."""

    channel = models.CharField(max_length=40)
    account_id = models.CharField(max_length=100)
    chat_id = models.CharField(max_length=255, blank=True)
    due_at = models.DateTimeField(db_index=True, help_text="The next try, or the end of the lease.")
    lease = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["channel", "account_id", "chat_id"], name="chat_queue")
        ]

    def __str__(self) -> str:
        return str(Target(self.channel, self.account_id, self.chat_id))
