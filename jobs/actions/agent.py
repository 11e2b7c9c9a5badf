"""The `message` action: one turn of the job's agent."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple

from channels_delivery.plumbing.loop import in_database
from jobs.actions.briefing import Briefing, instructions_of, prompt_of, take_reply, task_of
from jobs.actions.endpoint import NO_MODEL, Endpoint, default_agent, endpoints_of
from jobs.actions.history import Exchange, recent_exchanges
from jobs.actions.lazy import lazy_module
from jobs.actions.metering import Answer, Meter
from jobs.actions.own_agent import consult_own_agent
from jobs.actions.watch import Sighting
from jobs.engine.attempt import ActionError, Attempt, OverBudgetError, Skip
from jobs.engine.together import Together
from jobs.models import DEFAULT_AGENT, Agent, Job
from jobs.schedule import format_duration


class _Background(NamedTuple):
    agent: Agent
    default: Agent
    history: list[Exchange]
    rejection: tuple[str, str] | None


async def run_agent(attempt: Attempt, sighting: Sighting | None) -> None:
    agent, default, history, rejection = await _backgrounds.submit(attempt)
    attempt.prompt = task_of(attempt, agent)
    briefing = Briefing(instructions_of(attempt, agent), history, prompt_of(attempt, sighting, rejection))
    attempt.transcript += [
        {"role": "system", "content": briefing.instructions},
        {"role": "user", "content": briefing.prompt},
    ]
    meter = Meter(attempt, agent.id, attempt.job.time_limit)
    try:
        if agent.kind == Agent.Kind.MODEL:
            model, endpoints = await _model_and_endpoints(agent, default, attempt.job.model)
            reply = await model.work(attempt, agent, endpoints, meter, briefing)
        else:
            reply = await consult_own_agent(attempt, agent, endpoints_of(agent, default)[0], meter, briefing)
    except OverBudgetError as error:
        attempt.spent_cap = error.cap
        if attempt.input_tokens or attempt.output_tokens:
            raise
        raise Skip(error.reason, str(error)) from None
    take_reply(attempt, reply)


async def ask_model(
    agent: Agent,
    prompt: str,
    *,
    instructions: str = "",
    toolsets: Sequence[Any] = (),
    history: Sequence[Exchange] = (),
    seconds: int = 120,
) -> Answer:
    """A conversation outside any run, with these toolsets only, within the agent's and the install's budgets.

    Call it on the process's loop. It raises ActionError, whose `reason` says what kind of failure it was.
    """
    if agent.kind != Agent.Kind.MODEL:
        message = f"This needs an agent with a model, and {agent.id} is of the kind {agent.kind}."
        raise ActionError(message, reason="no_model", final=True)
    model, endpoints = await _model_and_endpoints(agent, await in_database(default_agent, agent))
    answer = Answer()
    meter, briefing = Meter(answer, agent.id, seconds), Briefing(instructions, history, prompt)
    try:
        async with asyncio.timeout(seconds):
            answer.output = await model.talk(endpoints, meter, briefing, toolsets)
    except TimeoutError:
        raise ActionError(f"No answer came within {format_duration(seconds)}.", reason="timeout") from None
    return answer


async def model_module() -> Any:
    return await lazy_module("model")


async def _model_and_endpoints(
    agent: Agent, default: Agent, job_model: str = ""
) -> tuple[Any, list[Endpoint]]:
    # In this order, since the import also loads the table of prices, off the loop.
    model = await model_module()
    if not (endpoints := endpoints_of(agent, default, job_model)):
        raise ActionError(NO_MODEL, reason="no_model", final=True)
    return model, endpoints


def _load(attempts: Sequence[Attempt]) -> list[_Background]:
    agents = Agent.objects.in_bulk({DEFAULT_AGENT, *(attempt.job.agent_id for attempt in attempts)})
    return [
        _Background(
            agents[attempt.job.agent_id], agents[DEFAULT_AGENT], _history(attempt.job), _rejection(attempt)
        )
        for attempt in attempts
    ]


def _history(job: Job) -> list[Exchange]:
    return [] if job.session == Job.SessionMode.FRESH else recent_exchanges(job.session_name, job.zone)


def _rejection(attempt: Attempt) -> tuple[str, str] | None:
    if attempt.number == 1:
        return None
    rejected = attempt.job.runs.filter(
        trigger=attempt.trigger, trigger_key=attempt.trigger_key, reason="check"
    )
    return rejected.order_by("-attempt").values_list("output", "error").first()


_backgrounds = Together(_load)
