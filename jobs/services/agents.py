from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from knox.models import AuthToken
from rest_framework import serializers

from channels_delivery.channels.base import HttpUrlField
from channels_delivery.plumbing.loop import run_on_loop
from jobs.actions.agent import model_module
from jobs.actions.endpoint import NO_MODEL, Endpoint, endpoint_of
from jobs.engine.attempt import ActionError
from jobs.errors import ConflictError, InvalidInputError, NotFoundError, ServiceError
from jobs.models import DEFAULT_AGENT, Agent
from jobs.services.inputs import BudgetField, checked
from jobs.services.policy import SUPERADMIN, Caller, writing

_GRANT_HINT = "A grant is view:AGENT, modify:AGENT (AGENT may be *), shell or superadmin."


class AgentInput(serializers.Serializer):
    id = serializers.RegexField(
        r"^\w[\w.-]*$",
        max_length=64,
        error_messages={"invalid": "Use letters, digits, dots, dashes and underscores."},
    )
    grants = serializers.ListField(
        child=serializers.RegexField(
            r"^((view|modify):(\*|[\w.-]+)|shell|superadmin)$", error_messages={"invalid": _GRANT_HINT}
        ),
        max_length=1000,
        required=False,
    )
    instructions = serializers.CharField(max_length=100_000, allow_blank=True, required=False)
    checklist = serializers.CharField(max_length=100_000, allow_blank=True, required=False)
    model = serializers.RegexField(
        r"^[\w/-]+:\S",
        max_length=200,
        allow_blank=True,
        required=False,
        error_messages={"invalid": "Name it with its provider, such as openai-chat:NAME or anthropic:NAME."},
    )
    base_url = HttpUrlField(allow_blank=True, required=False)
    api_key = serializers.CharField(max_length=4000, allow_blank=True, required=False, write_only=True)
    max_concurrent = serializers.IntegerField(min_value=1, max_value=10**6, allow_null=True, required=False)
    budget = BudgetField(allow_null=True, required=False)


def agent_list(caller: Caller) -> QuerySet[Agent]:
    return Agent.objects.filter(caller.scope("view", "id")).order_by("id")


def agent_get(caller: Caller, agent_id: str) -> Agent:
    if agent := agent_list(caller).filter(id=agent_id).first():
        return agent
    raise NotFoundError("AGENT_NOT_FOUND", f"There is no agent {agent_id[:64]!r}.")


def agent_create(caller: Caller, data: Any) -> Agent:
    with writing():
        caller.require_right(SUPERADMIN, "agents")
        values = checked(AgentInput, data)
        agent, is_new = Agent.objects.get_or_create(id=values["id"])
        if not is_new:
            raise ConflictError("AGENT_EXISTS", f"The agent {agent.id} exists already.")
        _edited(agent, values).save()
    return agent


def agent_update(caller: Caller, agent_id: str, data: Any) -> Agent:
    with writing():
        agent = _draft(caller, agent_id, data)
        agent.save()
    return agent


def agent_try_model(caller: Caller, agent_id: str, data: Any) -> str:
    """The model's answer to one short request, with the changes in `data` applied but not stored."""
    with writing():
        endpoint = endpoint_of(_draft(caller, agent_id, data))
    if endpoint is None:
        raise ServiceError("MODEL_FAILED", NO_MODEL)
    try:
        return run_on_loop(_try(endpoint))
    except ActionError as error:
        raise ServiceError("MODEL_FAILED", str(error)) from None


def agent_delete(caller: Caller, agent_id: str) -> None:
    with writing():
        agent = _lock(caller, agent_id)
        if agent.id == DEFAULT_AGENT or agent.jobs.filter(deleted_at=None).exists():
            raise ConflictError(
                "AGENT_IN_USE", "The default agent, and one that has jobs, cannot be deleted."
            )
        if agent.jobs.exists():
            message = "The history of this agent's deleted jobs is still kept. Revoke its tokens instead."
            raise ConflictError("AGENT_IN_USE", message)
        User.objects.filter(agent=agent).delete()
        agent.delete()


def agent_token_create(caller: Caller, agent_id: str) -> str:
    with writing():
        agent = _lock(caller, agent_id)
        if agent.user is None:
            agent.user = User.objects.create_user(f"agent:{agent.id}")
            agent.save(update_fields=["user"])
        return AuthToken.objects.create(agent.user, expiry=None)[1]


def agent_tokens_revoke(caller: Caller, agent_id: str) -> int:
    with writing():
        return AuthToken.objects.filter(user__agent=_lock(caller, agent_id)).delete()[0]


async def _try(endpoint: Endpoint) -> str:
    return await (await model_module()).try_endpoint(endpoint)


def _lock(caller: Caller, agent_id: str) -> Agent:
    caller.require_right(SUPERADMIN, f"agent {agent_id}")
    return Agent.objects.select_for_update(no_key=True).get(id=agent_get(caller, agent_id).id)


def _draft(caller: Caller, agent_id: str, data: Any) -> Agent:
    agent = _lock(caller, agent_id)
    values = checked(AgentInput, data, partial=True, ignoring={"has_api_key", "created_at"})
    if values.get("id", agent.id) != agent.id:
        raise InvalidInputError({"id": "An agent's id cannot be changed."})
    return _edited(agent, values)


def _edited(agent: Agent, values: dict[str, Any]) -> Agent:
    address = agent.base_url, agent.model.partition(":")[0]
    for name, value in values.items():
        setattr(agent, name, value)
    moved = address != (agent.base_url, agent.model.partition(":")[0])
    if moved and agent.sealed_api_key and "api_key" not in values:
        raise InvalidInputError(
            {"api_key": "The endpoint has changed, so give its key again (or an empty one)."}
        )
    if not agent.model and (agent.base_url or agent.sealed_api_key):
        raise InvalidInputError({"model": "An endpoint or key needs a model."})
    return agent
