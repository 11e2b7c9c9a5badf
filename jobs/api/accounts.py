from typing import Any, TypedDict

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from channels_delivery.models import Account
from channels_delivery.registry import channel_named
from jobs.api.base import ServiceViewSet, Success, documented
from jobs.services.accounts import AccountInput, account_delete, account_get, account_list, account_save

_NAME = [OpenApiParameter("id", str, "path", description="CHANNEL:ACCOUNT, such as webhook:default.")]


class AccountReply(TypedDict):
    id: str
    channel: str
    account_id: str
    config: dict[str, Any]
    secrets: list[str]
    agents: list[str]


class AccountList(TypedDict):
    accounts: list[AccountReply]


class AccountDetail(TypedDict):
    account: AccountReply


class AccountViewSet(ServiceViewSet):
    @documented(AccountList, operation_id="accounts_list")
    def list(self, request: Request) -> Response:
        return Response(AccountList(accounts=[_reply(account) for account in account_list(self.caller)]))

    @documented(AccountDetail, AccountInput)
    def create(self, request: Request) -> Response:
        """Adds the account, or replaces the config of the one with this channel and id."""
        return Response(AccountDetail(account=_reply(account_save(self.caller, request.data))))

    @documented(AccountDetail, parameters=_NAME)
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(AccountDetail(account=_reply(account_get(self.caller, *pk.partition(":")[::2]))))

    @documented(Success, parameters=_NAME)
    def destroy(self, request: Request, pk: str) -> Response:
        account_delete(self.caller, *pk.partition(":")[::2])
        return Response(Success(success=True))


def _reply(account: Account) -> AccountReply:
    """Secrets are named, never shown."""
    fields, config = channel_named(account.channel).config().fields, account.config
    return {
        "id": f"{account.channel}:{account.account_id}",
        "channel": account.channel,
        "account_id": account.account_id,
        "config": {name: value for name, value in config.items() if not fields[name].write_only},
        "secrets": [name for name in config if fields[name].write_only],
        "agents": account.agents,
    }
