import json
import uuid
from collections import deque
from dataclasses import dataclass, field

from tests.support.loopback import Loopback, Response


@dataclass
class ToolCall:
    name: str
    arguments: dict = field(default_factory=dict)


class ModelServer(Loopback):
    """Speaks OpenAI's chat completions and Anthropic's messages.

    Each request takes the next step of `script`, or else `default`. A step is the reply's text, an HTTP
    status, a ToolCall or a list of them, a Response, or a function from the request to one of these.
    """

    KEY = "sk-loopback-model-key"

    def __init__(self):
        super().__init__()
        self.script = deque()
        self.default = lambda request: f"Reply {len(self.requests)}"
        self.usage = (70, 30)
        self.settings = {"model": "openai-chat:small", "base_url": f"{self.url}/v1", "api_key": self.KEY}

    def hang(self, request):
        self.closed.wait()
        return 500

    def respond(self, request):
        key = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix(
            "Bearer "
        )
        if key != self.KEY:
            return Response({"error": {"type": "authentication_error", "message": f"Bad key {key}"}}, 401)
        step = self.script.popleft() if self.script else self.default
        step = step(request) if callable(step) else step
        if isinstance(step, int):
            return Response(
                {"error": {"type": "api_error", "message": "Scripted"}}, step, {"retry-after": "0.01"}
            )
        if isinstance(step, Response):
            return step
        calls = [step] if isinstance(step, ToolCall) else step if isinstance(step, list) else []
        body = request.json
        # As a real model does, it stops at the limit that it is given.
        written = min(self.usage[1], body.get("max_tokens") or body.get("max_completion_tokens") or 10**9)
        reply = self._message if "/messages" in request.path else self._completion
        return Response(reply(None if calls else step, calls, written))

    def completion(self, text, *calls, ending=None):
        """A step that has both words and tool calls, or another finish reason."""
        body = self._completion(text, calls, self.usage[1])
        if ending:
            body["choices"][0]["finish_reason"] = ending
        return Response(body)

    def prompts(self):
        """The last message of each request."""
        return [request.json["messages"][-1]["content"] for request in self.requests]

    def tools_offered(self):
        return {tool.get("function", tool)["name"] for tool in self.requests[-1].json.get("tools", [])}

    def _completion(self, text, calls, written):
        message = {"role": "assistant", "content": text}
        if calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{uuid.uuid4().hex}",
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
                }
                for call in calls
            ]
        ending = "length" if written < self.usage[1] else "tool_calls" if calls else "stop"
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1800000000,
            "model": "small",
            "choices": [{"index": 0, "message": message, "finish_reason": ending}],
            "usage": {
                "prompt_tokens": self.usage[0],
                "completion_tokens": written,
                "total_tokens": self.usage[0] + written,
            },
        }

    def _message(self, text, calls, written):
        uses = [
            {
                "type": "tool_use",
                "id": f"toolu_{uuid.uuid4().hex}",
                "name": call.name,
                "input": call.arguments,
            }
            for call in calls
        ]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "small",
            "content": uses or [{"type": "text", "text": text}],
            "stop_reason": "max_tokens" if written < self.usage[1] else "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": self.usage[0], "output_tokens": written},
        }
