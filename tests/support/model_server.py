from collections import deque

from tests.support.loopback import Loopback, Response


class ModelServer(Loopback):
    """Speaks OpenAI's chat completions and Anthropic's messages.

    Each request takes the next step of `script`, or else `default`. A step is the reply's text, an HTTP
    status, a Response, or a function from the request to one of these.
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
        return Response(self._message(step) if "/messages" in request.path else self._completion(step))

    def _completion(self, text):
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1800000000,
            "model": "small",
            "choices": [
                {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            ],
            "usage": {
                "prompt_tokens": self.usage[0],
                "completion_tokens": self.usage[1],
                "total_tokens": sum(self.usage),
            },
        }

    def _message(self, text):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "small",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": self.usage[0], "output_tokens": self.usage[1]},
        }
