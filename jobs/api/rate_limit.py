"""Limits each caller's requests per minute. The count is this process's own, so it costs no write."""

import threading
from collections import Counter
from time import monotonic
from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from jobs.errors import TooManyRequestsError
from jobs.services.policy import Caller


class MinuteCounts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._ends_at = 0.0

    def add(self, key: str) -> tuple[int, float]:
        """The key's count in this minute, and the seconds that are left of it."""
        with self._lock:
            if (now := monotonic()) >= self._ends_at:
                self._counts.clear()
                self._ends_at = now + 60
            self._counts[key] += 1
            return self._counts[key], self._ends_at - now


counts = MinuteCounts()


class CallerRateLimit(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        if isinstance(request.auth, Caller):
            most = settings.CRONSITE_MAX_REQUESTS_PER_MINUTE
            count, seconds_left = counts.add(request.auth.identity)
            if count > most:
                message = f"A caller may make {most} requests a minute."
                raise TooManyRequestsError("RATE_LIMITED", message, seconds_left)
        return True
