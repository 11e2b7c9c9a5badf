"""The part of a session that is sent to the model."""

from django.conf import settings

from jobs.models import Message

_MOST_MESSAGES = 200


def estimate_tokens(text: str) -> int:
    """About four bytes of English, or one Chinese character, to a token."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(text) // 4 + extra_bytes * 3 // 8 + 4


def recent_exchanges(session: str) -> list[tuple[Message, Message]]:
    """Whole exchanges, oldest first. Quiet runs are left out, so they cannot push out real results."""
    newest = Message.objects.filter(session=session, quiet=False).order_by("-id")[:_MOST_MESSAGES]
    room, exchanges, reply = settings.CRONSITE_HISTORY_TOKENS, list[tuple[Message, Message]](), None
    for message in newest.only("role", "content", "created_at"):
        if message.role == Message.Role.ASSISTANT:
            reply = message
        elif reply:
            size = estimate_tokens(message.content) + estimate_tokens(reply.content)
            if size > room:
                if not exchanges and room:
                    exchanges.append((_shortened(message, room // 4), _shortened(reply, room * 3 // 4)))
                break
            exchanges.append((message, reply))
            room, reply = room - size, None
    return exchanges[::-1]


def _shortened(message: Message, tokens: int) -> Message:
    size = estimate_tokens(message.content)
    if size > tokens:
        message.content = message.content[: len(message.content) * tokens // size] + " [cut]"
    return message
