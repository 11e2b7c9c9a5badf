"""`watch`: a command that runs first, and whose output must have changed for the run to go on."""

from collections import Counter
from typing import NamedTuple

from django.conf import settings

from channels_delivery.plumbing.text import storable
from jobs.actions.command import Command
from jobs.engine.attempt import ActionError, Attempt, Skip


class Sighting(NamedTuple):
    output: str
    baseline: str | None
    """The output at the last successful run."""

    def report(self) -> str:
        """For the agent. The changes are found in the whole output, even where that is then cut."""
        most = settings.CRONSITE_MAX_STREAM_BYTES
        return f"Output of the watched command:\n{storable(self.output, most)}\n\n{self._changes(most)}"

    def _changes(self, most_bytes: int) -> str:
        if self.baseline is None:
            return "This is the first look at it."
        if self.baseline == self.output:
            return "It has not changed since the last successful run."
        # Counting lines takes linear time, which a diff does not promise.
        new, old = Counter(self.output.splitlines()), Counter(self.baseline.splitlines())
        lines = [f"+ {line}" for line in (new - old).elements()]
        lines += [f"- {line}" for line in (old - new).elements()]
        if not lines:
            return "Only the order or the endings of its lines have changed since the last successful run."
        changes = storable("\n".join(lines), most_bytes)
        return f"Lines that are new (+) or gone (-) since the last successful run:\n{changes}"


async def run_watch(attempt: Attempt) -> Sighting:
    most = settings.CRONSITE_MAX_REPLY_BYTES
    command = Command(most)
    await command.run(attempt, attempt.job.watch, attempt.input)
    if command.exit_code != 0:
        raise ActionError(f"The watch {command.failure}", reason="watch")
    if command.stdout_was_cut:
        message = f"The watch printed more than {most} bytes. Narrow its output, or print a checksum of it."
        raise ActionError(message, reason="watch", final=True)
    sighting = Sighting(command.stdout.replace("\0", "\ufffd"), attempt.job.watch_baseline)
    if not attempt.is_by_hand:
        if sighting.output == sighting.baseline:
            raise Skip("unchanged")
        attempt.job_state["watch_baseline"] = sighting.output
    return sighting
