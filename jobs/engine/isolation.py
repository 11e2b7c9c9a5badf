import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from channels_delivery.plumbing.loop import PASSING_DATABASE_ERRORS

T = TypeVar("T")

logger = logging.getLogger(__name__)


def failures_of(write: Callable[[Sequence[T]], object], items: Sequence[T]) -> list[tuple[T, Exception]]:
    """Write the items together; if that fails, in halves, so that a bad one holds up no other."""
    try:
        write(items)
    except PASSING_DATABASE_ERRORS:
        raise
    except Exception as error:
        if len(items) > 1:
            middle = len(items) // 2
            return failures_of(write, items[:middle]) + failures_of(write, items[middle:])
        logger.exception("Cannot write %s", items[0])
        return [(items[0], error)]
    return []
