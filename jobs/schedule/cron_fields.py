"""Checks one field of a cron expression and rewrites it in the one spelling that croniter reads rightly."""

import re
from functools import lru_cache
from typing import NamedTuple

from jobs.schedule.values import ScheduleError


class Field(NamedTuple):
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """Sunday has two numbers, so the words count where there are any."""
        return len(self.words) or self.high - self.low + 1


MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY = Field("day of month", 1, 31)
MONTH = Field(
    "month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
)
WEEKDAY = Field("day of week", 0, 7, ("sun", "mon", "tue", "wed", "thu", "fri", "sat"))
FIELDS = (MINUTE, HOUR, DAY, MONTH, WEEKDAY)

_SPAN = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[0-9]+))?", re.ASCII)


@lru_cache(maxsize=4096)
def field_items(field: Field, text: str) -> tuple[str, ...]:
    """The field as single numbers, followed by calendar rules such as `L`, `15W`, `L5` and `5#2`."""
    numbers: set[int] = set()
    rules: list[str] = []
    for item in text.split(","):
        if rule := _calendar_rule(field, item):
            rules.append(rule)
        else:
            numbers.update(_span(field, item))
    return (*map(str, sorted(numbers)), *dict.fromkeys(rules))


def _calendar_rule(field: Field, item: str) -> str | None:
    if field is DAY:
        if item == "l":
            return "L"
        if match := re.fullmatch(r"([0-9]+)w", item):
            return f"{_number(field, match[1])}W"
    if field is WEEKDAY:
        if match := re.fullmatch(r"l(\w+)|(\w+)l", item):
            return f"L{_number(field, match[1] or match[2]) % 7}"
        if match := re.fullmatch(r"(\w+)#([1-5])", item):
            return f"{_number(field, match[1]) % 7}#{match[2]}"
    return None


def _span(field: Field, item: str) -> list[int]:
    # croniter reads 9-9 and 59/15 as the whole field, so it is given single numbers only.
    match = _SPAN.fullmatch(item)
    if not match:
        raise ScheduleError(f"The {field.name} field cannot hold {item!r}.")
    step = int(match["step"] or 1)
    if not 1 <= step <= field.high + 1:
        raise ScheduleError(
            f"The step in the {field.name} field must be from 1 to {field.high + 1}, not {step}. "
            "For a longer interval use `every`."
        )
    first = _number(field, match["first"]) if match["first"] else field.low
    if match["last"]:
        last = _number(field, match["last"])
    else:
        last = first if match["first"] and not match["step"] else field.high
    if last < first:
        last += field.size
    return [(value - field.low) % field.size + field.low for value in range(first, last + 1, step)]


def _number(field: Field, word: str) -> int:
    if word in field.words:
        return field.words.index(word) + field.low
    if word.isascii() and word.isdigit() and field.low <= int(word) <= field.high:
        return int(word)
    names = f" or {field.words[0]} to {field.words[-1]}" if field.words else ""
    raise ScheduleError(f"The {field.name} field takes {field.low} to {field.high}{names}, not {word!r}.")
