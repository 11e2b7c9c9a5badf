"""The conversation with a model, on pydantic-ai. Import this through `agent.model_module`."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pydantic_ai as ai
from django.conf import settings
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers import infer_provider_class

from channels_delivery.plumbing.http import ResponseTooLargeError, http_client
from jobs.actions.endpoint import Endpoint
from jobs.engine.attempt import ActionError, Attempt
from jobs.models import Message

TRIES = 3
_LONGEST_WAIT = 120
_agent = ai.Agent(name="cronsite")


class MeteredModel(WrapperModel):
    """Tries a request again when it fails in passing, which repeats no tool, and counts its tokens."""

    def __init__(self, wrapped: Model, attempt: Attempt) -> None:
        super().__init__(wrapped)
        self.attempt = attempt

    async def request(self, *arguments: Any, **options: Any) -> ai.ModelResponse:
        for number in range(1, TRIES + 1):
            try:
                response = await self.wrapped.request(*arguments, **options)
                break
            except ai.ModelAPIError as error:
                if number == TRIES or not _is_passing(error):
                    raise
                await asyncio.sleep(min(error.retry_after or 2 ** (number - 2), _LONGEST_WAIT))
        self.attempt.input_tokens += response.usage.input_tokens
        self.attempt.output_tokens += response.usage.output_tokens
        return response


async def converse(
    attempt: Attempt, endpoint: Endpoint, instructions: str, history: Sequence[tuple[Message, Message]]
) -> str:
    messages: list[ai.ModelMessage] = []
    for prompt, reply in history:
        stamp = f"{prompt.created_at.astimezone(attempt.job.zone):%Y-%m-%d %H:%M}"
        messages.append(ai.ModelRequest([ai.UserPromptPart(f"[{stamp}] {prompt.content}")]))
        messages.append(ai.ModelResponse([ai.TextPart(reply.content)]))
    try:
        result: ai.AgentRunResult[str | None] = await _agent.run(
            attempt.prompt,
            model=MeteredModel(_model(endpoint), attempt),
            instructions=instructions,
            message_history=messages,
            model_settings={"max_tokens": settings.CRONSITE_MAX_OUTPUT_TOKENS},
            usage_limits=ai.UsageLimits(request_limit=settings.CRONSITE_MAX_REQUESTS),
            output_type=[str, type(None)],
        )
    except (ai.AgentRunError, ResponseTooLargeError) as error:
        raise _failure(endpoint, error) from None
    return result.output or ""


async def try_endpoint(endpoint: Endpoint) -> str:
    try:
        async with asyncio.timeout(60):
            result = await _agent.run("Say OK.", model=_model(endpoint), model_settings={"max_tokens": 1024})
    except (ai.AgentRunError, ResponseTooLargeError) as error:
        raise _failure(endpoint, error) from None
    except TimeoutError:
        raise ActionError(f"The model {endpoint.model} did not answer within a minute.") from None
    return result.output


@lru_cache(maxsize=64)
def _model(endpoint: Endpoint) -> Model:
    options: dict[str, Any] = {"http_client": http_client()}
    if endpoint.base_url:
        # Without a key here, the provider would send the environment's key to this other address.
        options |= {"base_url": endpoint.base_url, "api_key": "none"}
    if endpoint.api_key:
        options["api_key"] = endpoint.api_key
    try:
        if ":" not in endpoint.model:
            raise ValueError("name it with its provider, such as openai-chat:NAME or anthropic:NAME.")
        model: Any = infer_model(endpoint.model, lambda name: infer_provider_class(name)(**options))
    except (ai.UserError, ValueError, TypeError, ImportError) as error:
        cause = str(error).partition(" or pass it via")[0]
        raise ActionError(
            f"Cannot use the model {endpoint.model}: {cause}", reason="no_model", final=True
        ) from None
    # The providers' SDKs would try twice more, unseen.
    model.client.max_retries = 0
    return model


def _is_passing(error: Exception) -> bool:
    if isinstance(error, ai.ModelHTTPError):
        return not isinstance(error, ai.ModelQuotaExceededError) and (
            error.status_code in (408, 409, 429) or error.status_code >= 500
        )
    return isinstance(error, ai.ModelConnectionError)


def _failure(endpoint: Endpoint, error: Exception) -> ActionError:
    cause = f"HTTP {error.status_code}: {error.body}" if isinstance(error, ai.ModelHTTPError) else str(error)
    key = getattr(_model(endpoint), "client").api_key  # noqa: B009 - only some models declare a client
    if isinstance(key, str) and len(key) > 8:
        cause = cause.replace(key, "[key]")
    final = isinstance(error, ai.ModelHTTPError) and not _is_passing(error)
    return ActionError(f"The model {endpoint.model} failed. {cause[:2000]}", reason="model", final=final)
