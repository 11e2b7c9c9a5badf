from django.conf import settings

from jobs.actions.command import Command
from jobs.engine.attempt import ActionError, Attempt


async def run_shell(attempt: Attempt, stdin: str) -> None:
    command = Command()
    try:
        await command.run(attempt, attempt.job.shell, stdin)
    finally:
        attempt.output, attempt.exit_code = command.stdout, command.exit_code
        if command.stdout_was_cut:
            notice = f"[cut to the last {settings.CRONSITE_MAX_STREAM_BYTES} bytes]"
            attempt.output = f"{notice}\n{attempt.output}"
        if command.stderr:
            attempt.transcript.append({"role": "stderr", "content": command.stderr})
    if command.exit_code != 0:
        raise ActionError(f"The command {command.failure}", reason="exit_code")
