from typing import Any, TypedDict

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.api.base import PageQuery, ServiceViewSet, documented, page
from jobs.api.replies import RunReply, run_reply
from jobs.models import Run, Status
from jobs.services.inputs import WordField
from jobs.services.job_lookup import job_get
from jobs.services.policy import Caller
from jobs.services.runs import run_cancel, run_deliveries, run_get, run_list, run_resend

_RUN_ID = [OpenApiParameter("id", int, "path")]


class JobRunQuery(PageQuery):
    limit = serializers.IntegerField(min_value=1, max_value=1000, required=False, help_text="50 by default.")
    status = WordField(Status.values, required=False)


class RunQuery(JobRunQuery):
    job_id = serializers.CharField(required=False)


class RunList(TypedDict):
    runs: list[RunReply]
    total: int


class DeliveryReply(TypedDict):
    target: str
    status: str
    error: str | None
    message_ids: list[str]
    failed_tries: list[dict[str, str]]


class RunDetail(TypedDict):
    run: RunReply
    transcript: list[dict[str, str]]
    deliveries: list[DeliveryReply]


class RunViewSet(ServiceViewSet):
    lookup_value_regex = "[0-9]{1,18}"

    @documented(RunList, query=RunQuery, operation_id="runs_list")
    def list(self, request: Request) -> Response:
        """Runs, newest first."""
        return _listing(self.caller, self.query(RunQuery))

    @documented(RunDetail, parameters=_RUN_ID)
    def retrieve(self, request: Request, pk: str) -> Response:
        return _detail(run_get(self.caller, int(pk)))

    @documented(RunDetail, parameters=_RUN_ID)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """A running run stays `running` until its worker has stopped it."""
        return _detail(run_cancel(self.caller, int(pk)))

    @documented(RunDetail, parameters=_RUN_ID)
    @action(detail=True, methods=["post"])
    def resend(self, request: Request, pk: str) -> Response:
        """Sends the stored result again, without running the job."""
        return _detail(run_resend(self.caller, int(pk)))


class JobRunViewSet(ServiceViewSet):
    @documented(RunList, query=JobRunQuery)
    @action(detail=True)
    def runs(self, request: Request, pk: str) -> Response:
        """The job's runs, newest first. A deleted job keeps them until retention ends."""
        job = job_get(self.caller, pk, deleted_too=True)
        return _listing(self.caller, {**self.query(JobRunQuery), "job_id": job.id})


def _listing(caller: Caller, query: dict[str, Any]) -> Response:
    limit, offset = query.pop("limit", 50), query.pop("offset", 0)
    runs, total = page(
        run_list(caller, **query).defer("transcript", "input").prefetch_related("job"), limit, offset
    )
    return Response(RunList(runs=[run_reply(run) for run in runs], total=total))


def _detail(run: Run) -> Response:
    deliveries = [
        DeliveryReply(
            target=str(delivery.target),
            status=delivery.status,
            error=delivery.error or None,
            message_ids=delivery.message_ids,
            failed_tries=delivery.failed_tries,
        )
        for delivery in run_deliveries(run)
    ]
    return Response(RunDetail(run=run_reply(run), transcript=run.transcript or [], deliveries=deliveries))
