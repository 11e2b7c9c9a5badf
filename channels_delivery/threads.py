"""Threads for channels whose libraries block."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

# Not the loop's own pool: that also looks up host names, which a hanging mail server would then hold up.
_threads = ThreadPoolExecutor(100, thread_name_prefix="channel")


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads, function, *arguments)
