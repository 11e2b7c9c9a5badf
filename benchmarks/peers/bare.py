"""No scheduler: just the model calls and posts, all at the due time."""

import asyncio
import time

from work import COUNT, DUE, agent_parts, call_and_post, note, warm_up

warm_up()
loop = agent_parts()[0]
note("ready", time.time())
time.sleep(max(DUE.timestamp() - time.time(), 0))
for _ in range(COUNT):
    asyncio.run_coroutine_threadsafe(call_and_post(), loop)
time.sleep(600)
