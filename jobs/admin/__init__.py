"""A plain admin. Rows are read here; actions go through the services."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from channels_delivery.models import Delivery
from jobs.errors import ServiceError
from jobs.models import Alert, Job, Message, Run
from jobs.services.policy import Caller
from jobs.services.runs import run_start


class ReadOnlyAdmin(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ("name", "schedule", "timezone", "enabled", "next_run", "last_status")
    actions = ("run_now",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return Job.objects.live()

    @admin.action
    def run_now(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        for job in jobs:
            try:
                run_start(Caller.for_user(request.user) or Caller(str(request.user)), job.id)
            except ServiceError as error:
                self.message_user(request, error.message, messages.ERROR)


admin.site.register(
    Run, ReadOnlyAdmin, list_display=("id", "job", "status", "scheduled_for", "delivery_status")
)
admin.site.register([Alert, Delivery, Message], ReadOnlyAdmin)
