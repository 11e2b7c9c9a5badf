from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from channels_delivery.models import Account
from channels_delivery.registry import ChannelError, channel_named
from channels_delivery.target import DEFAULT_ACCOUNT
from jobs.errors import InvalidInputError, NotFoundError
from jobs.services.inputs import checked
from jobs.services.policy import SUPERADMIN, Caller, writing


class AccountInput(serializers.Serializer):
    channel = serializers.CharField(max_length=40)
    account_id = serializers.RegexField(r"^[^\s:/]+$", max_length=100, required=False)
    config = serializers.DictField(required=False)
    agents = serializers.ListField(
        child=serializers.CharField(max_length=64), required=False, max_length=1000
    )


def account_list(caller: Caller) -> QuerySet[Account]:
    caller.require_right(SUPERADMIN)
    return Account.objects.order_by("channel", "account_id")


def account_get(caller: Caller, channel: str, account_id: str) -> Account:
    if account := account_list(caller).filter(channel=channel, account_id=account_id).first():
        return account
    raise NotFoundError("ACCOUNT_NOT_FOUND", f"There is no account {channel}/{account_id}.")


def account_save(caller: Caller, data: Any) -> Account:
    """Creates or replaces. A config is given whole, so no stored secret can be pointed at a new address."""
    with writing():
        caller.require_right(SUPERADMIN, "accounts")
        values = checked(AccountInput, data)
        name = {"channel": values["channel"].lower(), "account_id": values.get("account_id", DEFAULT_ACCOUNT)}
        try:
            channel = channel_named(name["channel"])
        except ChannelError as error:
            raise InvalidInputError({"channel": str(error)}) from None
        account, is_new = Account.objects.get_or_create(**name)
        if is_new or "config" in values:
            account.config = checked(channel.config, values.get("config", {}))
        account.agents = values.get("agents", account.agents)
        account.save()
    return account


def account_delete(caller: Caller, channel: str, account_id: str) -> None:
    with writing():
        account_get(caller, channel, account_id).delete()
