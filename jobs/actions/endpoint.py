"""Which model an agent talks to."""

from dataclasses import dataclass, field

from django.conf import settings

from jobs.actions.prices import Price, price_of
from jobs.models import DEFAULT_AGENT, Agent

NO_MODEL = (
    "No model is set. Run `cronsite model set openai-chat:NAME` (or anthropic:NAME), "
    "or start the server with CRONSITE_MODEL."
)


@dataclass(frozen=True)
class Endpoint:
    model: str
    """For a command or an http agent, the name of its kind."""
    base_url: str = field(default="", repr=False)
    sealed_api_key: str = field(default="", repr=False)
    price: Price | None = None


def has_model(agent: Agent) -> bool:
    return bool(settings.CRONSITE_MODEL or _has_its_own(agent) or default_agent(agent).model)


def default_agent(agent: Agent) -> Agent:
    return agent if agent.id == DEFAULT_AGENT else Agent.objects.get(id=DEFAULT_AGENT)


def endpoints_of(agent: Agent, default: Agent, job_model: str = "") -> list[Endpoint]:
    """In the order they are tried. An agent without a model of its own uses the default agent's."""
    prices = default.price | agent.price
    if agent.kind != Agent.Kind.MODEL:
        return [Endpoint(agent.kind, agent.base_url, agent.sealed_api_key, price_of(agent.kind, "", prices))]
    holder = agent if agent.model else default
    first = job_model or holder.model or settings.CRONSITE_MODEL
    # A job that names its model has chosen that one alone.
    fallback = "" if job_model or not first else agent.fallback_model or holder.fallback_model
    endpoints = []
    for model in filter(None, (first, fallback)):
        # A stored address and key are for one provider, and must not reach another.
        is_stored = model.partition(":")[0] == holder.model.partition(":")[0]
        base_url, key = (holder.base_url, holder.sealed_api_key) if is_stored else ("", "")
        endpoints.append(Endpoint(model, base_url, key, price_of(model, base_url, prices)))
    return endpoints


def _has_its_own(agent: Agent) -> bool:
    return bool(agent.model) or agent.kind != Agent.Kind.MODEL
