import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from channels_delivery.plumbing.loop import in_database_patiently

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_AT_ONCE = 500


class Together(Generic[Item, Result]):
    """Database work that is ready at the same moment shares one call, in the order it was asked for.

    `handle` gives one result for each item, and must be safe to repeat.
    """

    def __init__(self, handle: Callable[[Sequence[Item]], Sequence[Result]]) -> None:
        self._handle = handle
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._worker: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Result]:
        """The item is handled even if nobody waits for the result."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return future

    async def _work(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:_MOST_AT_ONCE], self._waiting[_MOST_AT_ONCE:]
            try:
                results = await in_database_patiently(self._handle, [item for item, _ in batch])
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    if not future.done():
                        future.set_result(result)
