"""What every peer's task does, and what it is told through the environment."""

import asyncio
import gc
import os
import threading
import time
from datetime import UTC, datetime
from functools import cache
from typing import Any

COUNT = int(os.environ["BENCH_COUNT"])
DUE = datetime.fromtimestamp(int(os.environ["BENCH_DUE"]), UTC)
MODEL_URL = os.environ.get("BENCH_MODEL_URL")
# An agent's task waits, so all of them need a thread; a task that only starts does best with few.
THREADS = COUNT if MODEL_URL else 20

_log = os.open(os.environ["BENCH_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def note(event: str, value: float) -> None:
    os.write(_log, f"{event} {value}\n".encode())


def work() -> None:
    note("start", time.time())
    if MODEL_URL:
        asyncio.run_coroutine_threadsafe(call_and_post(), agent_parts()[0]).result()


async def call_and_post() -> None:
    _, agent, client = agent_parts()
    result = await agent.run("What changed since yesterday?")
    await client.post(os.environ["BENCH_HOOK_URL"], json={"text": result.output})


@cache
def agent_parts() -> tuple[asyncio.AbstractEventLoop, Any, Any]:
    import httpx2
    from pydantic_ai import Agent
    from pydantic_ai.common_tools.web_fetch import web_fetch_tool
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    client = httpx2.AsyncClient(
        timeout=300, limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32)
    )
    provider = OpenAIProvider(MODEL_URL, os.environ["BENCH_MODEL_KEY"], http_client=client)
    return loop, Agent(OpenAIChatModel("small", provider=provider), tools=[web_fetch_tool()]), client


def warm_up() -> None:
    if MODEL_URL:
        # As Cronsite sets it. With 1,000 calls in flight, the default spends much of its time collecting.
        gc.set_threshold(50_000)
        asyncio.run_coroutine_threadsafe(call_and_post(), agent_parts()[0]).result()


def store_timed(store: Any) -> None:
    start = time.perf_counter()
    store()
    note("stored", time.perf_counter() - start)
