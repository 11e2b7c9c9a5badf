"""CRONSITE_TRUST_LOOPBACK: lets a script on this machine call without a token."""

from ipaddress import ip_address

from django.conf import settings
from django.http.request import split_domain_port
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from jobs.models import Agent
from jobs.services.policy import Caller

_BROWSER_HEADERS = ("origin", "referer", "cookie", "sec-")
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "x-client-ip", "true-client-ip", "cf-")


def loopback_caller(request: Request) -> Caller | None:
    agent_id = settings.CRONSITE_TRUST_LOOPBACK
    if not agent_id or not _is_local_script(request):
        return None
    if agent := Agent.objects.filter(id=agent_id).first():
        return Caller.for_loopback(agent)
    raise AuthenticationFailed(f"CRONSITE_TRUST_LOOPBACK names {agent_id!r}, and there is no such agent.")


def _is_local_script(request: Request) -> bool:
    """Web pages and proxies reach the server from loopback too, on behalf of strangers."""
    host = split_domain_port(request.headers.get("Host", ""))[0]
    sent = [name.lower() for name, value in request.headers.items() if value]
    return (
        _is_loopback(request.META.get("REMOTE_ADDR", ""))
        # A stranger's domain can be made to resolve to this machine.
        and (host == "localhost" or _is_loopback(host.strip("[]")))
        and not any(name.startswith(_BROWSER_HEADERS + _PROXY_HEADERS) for name in sent)
        and not request.headers.get("User-Agent", "").startswith("Mozilla/")
        # A bare nginx proxy_pass adds no header, but may speak the old protocol.
        and request.META.get("SERVER_PROTOCOL") != "HTTP/1.0"
    )


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False
