"""Which model an agent talks to."""

from dataclasses import dataclass, field

from django.conf import settings

from jobs.models import DEFAULT_AGENT, Agent

NO_MODEL = (
    "No model is set. Run `cronsite model set openai-chat:NAME` (or anthropic:NAME), "
    "or start the server with CRONSITE_MODEL."
)


@dataclass(frozen=True)
class Endpoint:
    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)


def has_model(agent: Agent) -> bool:
    return bool(settings.CRONSITE_MODEL or _model_holder(agent).model)


def endpoint_of(agent: Agent, job_model: str = "") -> Endpoint | None:
    holder = _model_holder(agent)
    model = job_model or holder.model or settings.CRONSITE_MODEL
    # A stored address and key are for one provider, and must not reach another.
    if model.partition(":")[0] != holder.model.partition(":")[0]:
        return Endpoint(model)
    return Endpoint(model, holder.base_url, holder.api_key) if model else None


def _model_holder(agent: Agent) -> Agent:
    """An agent without a model of its own uses the default agent's."""
    return agent if agent.model or agent.id == DEFAULT_AGENT else Agent.objects.get(id=DEFAULT_AGENT)
