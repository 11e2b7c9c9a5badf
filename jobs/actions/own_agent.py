"""Agents that the user brings: a command, or a service that speaks HTTP."""

import httpx2
from django.conf import settings

from channels_delivery.plumbing.http import http_client
from jobs.actions.briefing import Briefing
from jobs.actions.command import Command
from jobs.actions.endpoint import Endpoint
from jobs.actions.history import estimate_tokens
from jobs.actions.metering import Meter, Tokens
from jobs.engine.attempt import ActionError, Attempt
from jobs.models import Agent


async def consult_own_agent(
    attempt: Attempt, agent: Agent, endpoint: Endpoint, meter: Meter, briefing: Briefing
) -> str:
    """What such an agent spends cannot be seen, so it is charged for the text that goes in and comes out."""
    text = briefing.as_text()
    size = estimate_tokens(text)
    async with meter.call(endpoint, size) as booking:
        booking.usage = Tokens(size, 0)
        if agent.kind == Agent.Kind.COMMAND:
            reply = await _from_command(attempt, agent, text)
        else:
            reply = await _from_service(attempt, agent, briefing)
        booking.usage = Tokens(size, estimate_tokens(reply))
    attempt.transcript.append({"role": "assistant", "content": reply})
    return reply


async def _from_command(attempt: Attempt, agent: Agent, text: str) -> str:
    command = Command(settings.CRONSITE_MAX_REPLY_BYTES)
    try:
        await command.run(attempt, agent.command, text)
    finally:
        attempt.exit_code = command.exit_code
        if command.stderr:
            attempt.transcript.append({"role": "stderr", "content": command.stderr})
    if command.exit_code != 0:
        message = f"The agent's command {command.failure}\n{command.stdout[-2000:]}"
        raise ActionError(message.strip(), reason="exit_code")
    if command.stdout_was_cut:
        message = f"The agent's command printed more than {settings.CRONSITE_MAX_REPLY_BYTES} bytes."
        raise ActionError(message, reason="output_limit")
    return command.stdout.strip()


async def _from_service(attempt: Attempt, agent: Agent, briefing: Briefing) -> str:
    job, key = attempt.job, agent.api_key
    body = {
        "prompt": briefing.prompt,
        "instructions": briefing.instructions,
        "history": [exchange._asdict() for exchange in briefing.history],
        "session": None if job.session == job.SessionMode.FRESH else job.session_name,
        "job_id": job.id,
        "run_id": attempt.run_id,
        "rehearsal": attempt.is_rehearsal,
    }
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        response = await http_client().post(agent.base_url, json=body, headers=headers)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        # The error's own text may hold the address or the key.
        message = f"The agent {agent.id} gave no answer ({type(error).__name__})."
        raise ActionError(message, reason="http_agent") from None
    if not response.is_success:
        text = response.text.replace(key, "[key]") if key else response.text
        message = f"The agent {agent.id} answered HTTP {response.status_code}: {text[:2000]}"
        raise ActionError(message, reason="http_agent", final=not is_passing_status(response.status_code))
    return _reply_in(response, agent)


def _reply_in(response: httpx2.Response, agent: Agent) -> str:
    if response.headers.get("content-type", "").lower().startswith("text/plain"):
        return response.text.strip()
    try:
        return str.strip(response.json()["reply"])
    except (ValueError, LookupError, TypeError, RecursionError):
        message = (
            f'The agent {agent.id} must answer with text/plain, or with JSON such as {{"reply": "..."}}.'
        )
        raise ActionError(message, reason="http_agent") from None


def is_passing_status(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500
