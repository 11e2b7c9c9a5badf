from channels_delivery.models import Account
from jobs.models import Agent

HOOK = {"channel": "webhook", "config": {"url": "https://example.com/t0ken", "secret": "whsec_c2VjcmV0"}}


def test_secrets_are_stored_encrypted_and_never_shown(api):
    shown = str(
        [api.call("POST", "accounts", HOOK), api.call("GET", "accounts"), Account.objects.values().get()]
    )
    assert "t0ken" not in shown
    assert "c2VjcmV0" not in shown
    assert Account.objects.get().config == HOOK["config"]
    api.call("DELETE", "accounts/webhook:default")
    api.call("GET", "accounts/webhook:default", status=404)


def test_a_bad_config_stores_nothing(api):
    assert api.call("POST", "accounts", {**HOOK, "config": {"url": "ftp://x"}}, 422)["field"] == "url"
    assert not Account.objects.exists()


def test_only_a_superadmin_edits_accounts(api_as):
    api_as("helper", "view:*", "modify:*", "shell").call("POST", "accounts", HOOK, 403)


def test_a_new_endpoint_needs_the_key_again(api):
    api.call("PATCH", "agents/default", {"model": "openai-chat:a", "base_url": "http://a", "api_key": "sk-1"})
    assert api.call("PATCH", "agents/default", {"base_url": "http://b"}, 422)["field"] == "api_key"
    assert api.call("PATCH", "agents/default", {"model": "openai-chat:b"})["agent"]["has_api_key"]
    assert Agent.objects.get().base_url == "http://a"
