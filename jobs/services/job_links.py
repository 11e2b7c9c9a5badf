"""Checks what a job refers to (agent, sessions, accounts, parent job) and the caller's right to each."""

from functools import cache, cached_property
from typing import Any

from channels_delivery.models import Account
from channels_delivery.registry import channel_named
from channels_delivery.target import Target
from jobs.actions.endpoint import NO_MODEL, has_model
from jobs.engine.alerts import NOTIFY, NOTIFY_SESSION
from jobs.errors import ForbiddenError, InvalidInputError, NotFoundError
from jobs.models import Agent, Job, Session
from jobs.services.job_edit import settle_target
from jobs.services.job_lookup import job_find
from jobs.services.policy import SHELL, Caller
from jobs.services.sessions import session_for_job


class JobLinks:
    """One for a whole batch, which then reads each agent and account once."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.new_sessions: dict[str, Session] = {}
        self._is_agent = cache(lambda agent_id: Agent.objects.filter(id=agent_id).exists())
        self._has_model = cache(lambda agent_id: has_model(Agent.objects.get(id=agent_id)))

    def check(self, job: Job, changes: dict[str, Any]) -> list[str]:
        """Completes the job's target and parent, and gives warnings."""
        job.agent_id = job.agent_id or self.caller.own_agent
        self.caller.require("modify", job.agent_id, job.name, named=True)
        if not self._is_agent(job.agent_id):
            raise InvalidInputError({"agent": f"There is no agent {job.agent_id!r}."})
        if job.runs_commands:
            self.caller.require_right(SHELL, job.name)
        if changes.get("after") or (changes.get("schedule") and job.after_id):
            self._link_parent(job)
        sessions: dict[str, Session] = {}
        warnings = self._link_sessions(job, changes, sessions)
        settle_target(job, changes)
        on_error = (
            Target.parse(job.on_error.removeprefix(NOTIFY)) if job.on_error.startswith(NOTIFY) else None
        )
        for target in filter(None, (job.target, on_error)):
            warnings += self._check_account(job, target)
        if (
            job.chat_id
            and not job.deliver_response
            and changes.get("chat_id")
            and "deliver_response" not in changes
        ):
            warnings.append("The job has a chat but deliver_response is false, so results stay in the inbox.")
        if job.message and not job.model and not self._has_model(job.agent_id):
            warnings.append(f"{NO_MODEL} Until then this job's runs fail.")
        self.new_sessions = sessions | self.new_sessions
        return list(dict.fromkeys(warnings))

    def save_sessions(self) -> None:
        Session.objects.bulk_create(self.new_sessions.values(), ignore_conflicts=True)

    @cached_property
    def _accounts(self) -> dict[tuple[str, str], Account]:
        return {(account.channel, account.account_id): account for account in Account.objects.all()}

    def _check_account(self, job: Job, target: Target) -> list[str]:
        account = self._accounts.get(target[:2])
        if account and not account.serves(job.agent_id):
            raise ForbiddenError(
                "ACCOUNT_NOT_ALLOWED", f"The account {account} does not send for {job.agent_id}."
            )
        if account is None and channel_named(target.channel).needs_account:
            name = f"{target.channel}/{target.account_id}"
            return [f"There is no account {name} yet; deliveries fail until you add it."]
        return []

    def _link_parent(self, job: Job) -> None:
        try:
            job.after_id = ancestor = job_find(self.caller, str(job.after_id)).id
        except NotFoundError as error:
            raise InvalidInputError({"after": error.message}) from None
        # The locks keep two edits from closing a circle together, and the parent from being deleted.
        while ancestor:
            if ancestor == job.id:
                raise InvalidInputError(
                    {"after": "That would make a circle of jobs that wait for each other."}
                )
            ancestor = Job.objects.filter(id=ancestor).locked().values_list("after_id", flat=True).get()

    def _link_sessions(self, job: Job, changes: dict[str, Any], new: dict[str, Session]) -> list[str]:
        names = (
            {"reply_session": job.reply_session}
            if changes.keys() & {"reply_session", "session", "agent"}
            else {}
        )
        if changes.get("on_error") and job.on_error.startswith(NOTIFY_SESSION):
            names["on_error"] = job.on_error.removeprefix(NOTIFY_SESSION)
        warnings = []
        for field, name in ((field, name) for field, name in names.items() if name):
            session = session_for_job(self.caller, field, name, job.agent_id, self.new_sessions.get(name))
            if session._state.adding:
                new[name] = session
                warnings.append(f"The session {name} is new, and has no chat for its replies yet.")
            if changes.get("reply_session") == name and session.target and not changes.get("channel"):
                job.channel, job.account_id, job.chat_id = session.target
                job.deliver_response = changes.get("deliver_response", True) is not False
        return warnings
