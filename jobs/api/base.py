"""What the viewsets share."""

from collections.abc import Callable
from typing import Any, TypedDict, TypeVar

from django.db.models import Model, QuerySet
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.viewsets import ViewSet

from jobs.api.errors import ErrorReply
from jobs.api.rate_limit import CallerRateLimit
from jobs.services.inputs import checked
from jobs.services.policy import Caller

M = TypeVar("M", bound=Model)
F = TypeVar("F", bound=Callable[..., Any])


class Success(TypedDict):
    success: bool


class PageQuery(serializers.Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=10**9, required=False)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, required=False)


class ServiceViewSet(ViewSet):
    lookup_value_regex = r"[^/\x00]+"
    throttle_classes = [CallerRateLimit]

    @property
    def caller(self) -> Caller:
        assert isinstance(self.request.auth, Caller)
        return self.request.auth

    def query(self, shape: type[serializers.Serializer]) -> dict[str, Any]:
        return checked(shape, {name: value for name, value in self.request.query_params.items() if value})


def page(rows: QuerySet[M], limit: int | None, offset: int) -> tuple[list[M], int]:
    """The page and the total, which needs no count if the page shows where the rows end."""
    found = list(rows[offset : limit and offset + limit])
    is_last = len(found) != limit and (found or not offset)
    return found, offset + len(found) if is_last else rows.count()


def documented(reply: Any, body: Any = None, query: Any = None, **options: Any) -> Callable[[F], F]:
    """Describes a route in the OpenAPI schema. `reply` is the TypedDict that it returns."""
    responses = {200: resolve_type_hint(reply), "4XX": resolve_type_hint(ErrorReply)}
    parameters = [*filter(None, [query]), *options.pop("parameters", ())]
    return extend_schema(request=body, parameters=parameters, responses=responses, **options)
