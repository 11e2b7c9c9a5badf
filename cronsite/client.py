"""The API's client. The CLI, the skill's script and the MCP server all go through it."""

import json
import os
from typing import Any
from urllib.parse import quote

import httpx2

from cronsite.home import DEFAULT_URL, read_private, write_private


class ApiError(Exception):
    def __init__(self, code: str, message: str, status: int = 0, body: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.status, self.body = code, message, status, body or {}


def _logins() -> dict[str, Any]:
    return json.loads(read_private("logins.json") or '{"current": null, "tokens": {}}')


def save_login(url: str, token: str) -> None:
    write_private("logins.json", json.dumps({"current": url, "tokens": {**_logins()["tokens"], url: token}}))


def find_server() -> tuple[str, str | None]:
    """The URL and its token. A stored token goes to the URL that it was stored for, and to no other."""
    url, token = os.environ.get("CRONSITE_URL", "").rstrip("/"), os.environ.get("CRONSITE_TOKEN")
    if os.environ.get("CRONSITE_RUN_ID"):
        # The files hold the admin's rights, and a run has only its agent's.
        return url or DEFAULT_URL, token
    logins, own_url = _logins(), read_private("url") or DEFAULT_URL
    url = url or logins["current"] or own_url
    is_own = url.replace("//localhost:", "//127.0.0.1:") == own_url.replace("//localhost:", "//127.0.0.1:")
    return url, token or logins["tokens"].get(url) or (read_private("token") if is_own else None)


def segment(text: str) -> str:
    return quote(text, safe=":", errors="replace")


class Client:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url, token = (url, token) if url else find_server()
        is_local = httpx2.URL(self.url).host in ("127.0.0.1", "localhost", "::1")
        self._http = httpx2.Client(
            base_url=f"{self.url}/api/cron/",
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=httpx2.Timeout(300, connect=10),
            # Loading the certificate store takes longer than a request, and plain HTTP has no use for it.
            verify=self.url.startswith("https:"),
            trust_env=not is_local,
        )

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        try:
            response = self._http.request(
                method,
                path,
                content=None if body is None else json.dumps(body),
                headers={"Content-Type": "application/json"},
                params={name: value for name, value in query.items() if value is not None},
            )
            reply = response.json()
        except httpx2.TransportError as error:
            message = f"Cannot reach Cronsite at {self.url} ({error}). Start it with `cronsite serve`."
            raise ApiError("SERVER_UNREACHABLE", message) from None
        except ValueError:
            message = f"{self.url} answered HTTP {response.status_code}, and not with Cronsite's JSON."
            raise ApiError("BAD_RESPONSE", message, response.status_code) from None
        if response.is_error:
            code, message = reply.get("code", "BAD_RESPONSE"), reply.get("message", response.reason_phrase)
            raise ApiError(code, message, response.status_code, reply)
        return reply

    def find_job(self, reference: str) -> dict[str, Any]:
        """By id, the start of an id, or name."""
        return self.request("GET", "jobs/find", ref=reference)
