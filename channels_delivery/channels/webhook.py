import json
from typing import Any

import httpx2
from django.utils import timezone
from rest_framework import serializers
from standardwebhooks import Webhook as Signer

from channels_delivery.channels.base import Channel, Config, HttpUrlField, Part, SendError
from channels_delivery.plumbing.http import http_client


class WebhookConfig(Config):
    url = HttpUrlField(write_only=True)
    secret = serializers.RegexField(
        r"^(whsec_)?([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2,3}={0,2})?$",
        write_only=True,
        required=False,
        error_messages={"invalid": "Give whsec_ and then base64, as from `openssl rand -base64 32`."},
    )


class Webhook(Channel):
    """A JSON POST, signed as Standard Webhooks describes."""

    config = WebhookConfig
    needs_chat = False

    async def send(self, config: dict[str, Any], part: Part) -> str:
        body, now = json.dumps({**part.details, "text": part.text, "chat_id": part.chat_id}), timezone.now()
        headers = {
            "content-type": "application/json",
            "webhook-id": part.key,
            "webhook-timestamp": str(int(now.timestamp())),
        }
        if secret := config.get("secret"):
            headers["webhook-signature"] = Signer(secret).sign(part.key, now, body)
        try:
            response = await http_client().post(config["url"], content=body, headers=headers)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            raise SendError("Cannot connect to the webhook.", passing=True) from None
        except httpx2.HTTPError as error:
            raise SendError(f"The webhook did not answer ({type(error).__name__}).", unknown=True) from None
        if not response.is_success:
            wait = response.headers.get("retry-after", "")
            raise SendError(
                f"The webhook answered HTTP {response.status_code}.",
                passing=response.is_server_error or response.status_code in (408, 429),
                retry_after=int(wait) if wait.isdecimal() else None,
            )
        return part.key
