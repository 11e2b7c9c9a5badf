import asyncio
import itertools
from collections import Counter
from importlib.metadata import EntryPoint

import pytest

from channels_delivery import registry
from channels_delivery.channels.base import Channel
from channels_delivery.models import Delivery
from channels_delivery.plumbing.loop import run_on_loop
from channels_delivery.sender import Sender
from channels_delivery.target import Target
from channels_delivery.turns import change_turns
from tests.delivery.services import Hook, Slack, Telegram, WeComHook
from tests.support.loopback import Response


def test_two_workers_keep_an_accounts_rate_between_them(post):
    server = post.serve(WeComHook)
    for number in range(25):
        post.add(server.target._replace(chat_id=str(number)), str(number))

    async def both():
        await asyncio.gather(Sender().drain(), Sender().drain())

    run_on_loop(both())
    assert len(server.texts) == 20
    post.finish()
    assert (sorted(map(int, server.texts)), server.violations) == (list(range(25)), [])


def test_retry_after_is_heeded(post):
    server = post.serve(Telegram)
    server.script.append(server.slow_down)
    delivery = post.send(server.target, "Hello")
    assert server.times[0] >= delivery.created_at.timestamp() + 7


def test_without_a_chat_id_a_failing_webhook_post_holds_up_only_its_own_series(post):
    server = post.serve(Hook)
    target = server.target._replace(chat_id="")
    server.script.append(Response({}, 503, {"retry-after": 600}))
    post.add(target, "a1", "a2", series="a")
    post.drain()
    post.add(target, "b1", series="b")
    post.drain()
    assert server.texts == ["b1"]
    post.finish()
    assert server.texts == ["b1", "a1", "a2"]


def test_a_feeds_backlog_keeps_its_order_through_a_failure(post):
    server, texts = post.serve(Hook), [str(number) for number in range(70)]
    server.script.extend([None] * 5 + [Response({}, 503)])
    post.add(server.target, *texts)
    assert {delivery.status for delivery in post.finish()} == {"sent"}
    assert (server.texts, len(server.requests)) == (texts, 71)


def test_a_dead_chats_backlog_does_not_begin_its_tries_afresh(post, settings):
    server, settings.CRONSITE_DELIVERY_TRIES = post.serve(Hook), 4
    server.script.extend([Response({}, 502)] * 20)
    post.add(server.target, "a", "b", "c")
    assert [(each.status, len(each.failed_tries)) for each in post.finish()] == [
        ("failed", 4),
        *[("failed", 1)] * 2,
    ]


def test_a_stopped_workers_send_is_unknown_and_repeated(post):
    server = post.serve(Slack)
    post.add(server.target, "Hello")
    assert len(change_turns([], Counter(), 1)) == 1
    [delivery] = post.finish()
    assert (delivery.status, delivery.failed_tries[0]["outcome"], server.texts) == (
        "sent",
        "unknown",
        ["Hello"],
    )


def test_an_unknown_account_fails_and_no_other_is_used(post):
    server = post.serve(Slack)
    delivery = post.send(server.target._replace(account_id="other"), "Hello")
    assert (delivery.status, server.requests) == ("failed", [])
    assert "no account slack/other" in delivery.error


@pytest.mark.parametrize(("kind", "status"), [(Hook, "sent"), (Slack, "unknown")])
def test_an_answer_without_end_is_cut_off(post, kind, status):
    server = post.serve(kind)
    server.script.extend(Response(itertools.repeat(b"x" * 65536)) for _ in range(2))
    assert post.send(server.target, "Hello").status == status


@pytest.mark.parametrize(("chat", "topic"), [("-100:7", 7), ("-100:topic:7", 7), ("-100:1", None)])
def test_telegram_topics(post, chat, topic):
    server = post.serve(Telegram)
    post.send(server.target._replace(chat_id=chat), "Hello")
    body = server.requests[0].json
    assert (body["chat_id"], body.get("message_thread_id")) == ("-100", topic)


class Shout(Channel):
    needs_account = False

    async def send(self, config, part):
        return part.text.upper()


def test_another_package_adds_a_channel(post, monkeypatch, request):
    entry = EntryPoint("shout", f"{__name__}:Shout", "cronsite.channels")
    monkeypatch.setattr(registry, "entry_points", lambda group: [entry] if group == entry.group else [])
    registry._entries.cache_clear()
    request.addfinalizer(registry._entries.cache_clear)
    request.addfinalizer(registry.channel_named.cache_clear)
    post.send(Target("shout", "default", "all"), "hello")
    assert Delivery.objects.get().message_ids == ["HELLO"]
