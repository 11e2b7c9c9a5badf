from django.conf import settings
from django.db import models
from django.utils import timezone

from channels_delivery.plumbing.sealing import seal, unseal

DEFAULT_AGENT = "default"


def default_tools() -> list[str]:
    return ["web_fetch"]


class Agent(models.Model):
    """Owns jobs and does their work."""

    id = models.CharField(primary_key=True, max_length=64)
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        blank=True,
        help_text="Holds the agent's tokens.",
    )
    grants = models.JSONField(default=list, blank=True)
    instructions = models.TextField(blank=True)
    checklist = models.TextField(blank=True, help_text="What the heartbeat job goes through.")
    model = models.CharField(max_length=200, blank=True)
    base_url = models.CharField(max_length=2000, blank=True)
    sealed_api_key = models.TextField(blank=True, editable=False)
    tools = models.JSONField(default=default_tools, blank=True)
    max_concurrent = models.PositiveIntegerField(null=True, blank=True)
    budget = models.JSONField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.id

    @property
    def api_key(self) -> str:
        return unseal(self.sealed_api_key) if self.sealed_api_key else ""

    @api_key.setter
    def api_key(self, value: str) -> None:
        self.sealed_api_key = seal(value) if value else ""

    @property
    def is_harmless(self) -> bool:
        """Whether repeating one of its runs can change nothing outside Cronsite."""
        return set(self.tools) <= {"web_fetch"}


class Denial(models.Model):
    """A change that was refused for want of a right."""

    caller = models.CharField(max_length=200)
    capability = models.CharField(max_length=100)
    subject = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.caller} lacks {self.capability}"
