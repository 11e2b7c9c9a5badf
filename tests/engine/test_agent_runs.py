import itertools

import pytest

from jobs.models import HEARTBEAT_JOB, Job, Message
from jobs.services.agents import agent_update
from jobs.services.job_change import job_update
from jobs.services.policy import OPERATOR
from tests.support.loopback import Response
from tests.support.waiting import free_port

CHATTY = {"message": "News?", "channel": "webhook", "deliver_response": True}


def test_anthropic_is_spoken_too(engine, model):
    agent_update(OPERATOR, "default", {**model.settings, "model": "anthropic:small", "base_url": model.url})
    run = engine.run(engine.add(message="Hi"))
    assert (run.output, run.input_tokens, run.output_tokens) == ("Reply 1", 70, 30)
    assert model.requests[0].json["max_tokens"] == 8192


def test_passing_errors_are_tried_again_within_the_attempt(engine, agent_model, chat):
    agent_model.script.extend([503, 429])
    job = engine.add(**CHATTY)
    assert (engine.fire(job).status, job.runs.count(), chat.texts()) == ("ok", 1, ["Reply 3"])


def test_a_chat_error_does_not_call_the_model_again(engine, agent_model, chat):
    chat.script.append(502)
    assert engine.run(engine.add(**CHATTY)).delivery_status == "sent"
    assert (len(agent_model.requests), chat.texts()) == (1, ["Reply 1"])
    assert len({request.headers["webhook-id"] for request in chat.requests}) == 1


@pytest.mark.parametrize(
    ("trouble", "status", "cause", "requests", "retried"),
    [
        ("unset", "error", "cronsite model set", 0, False),
        ("down", "error", "Connection error", 0, True),
        ("overloaded", "error", "HTTP 503", 3, True),
        ("bad key", "error", "HTTP 401", 1, False),
        ("slow", "timeout", "Timed out after 5s", 1, True),
        ("endless", "error", "longer than", 1, True),
        ("not json", "error", "openai-chat:small failed", 1, True),
    ],
)
def test_a_model_in_trouble_makes_a_failed_run_and_never_a_reply(
    engine, model, chat, trouble, status, cause, requests, retried
):
    changes = {
        "down": {"base_url": f"http://127.0.0.1:{free_port()}"},
        "bad key": {"api_key": "sk-wrong-but-secret"},
    }
    if trouble != "unset":
        agent_update(OPERATOR, "default", model.settings | changes.get(trouble, {}))
    model.default = {
        "slow": model.hang,
        "endless": lambda _: Response(itertools.repeat(b" " * 65536)),
        "not json": Response(b"<html>", headers={"content-type": "text/html"}),
    }.get(trouble, 503)
    job = engine.add(**CHATTY, max_retries=1, timeout=5 if trouble == "slow" else None)
    run = engine.run(job)
    assert (run.status, run.output, len(model.requests)) == (status, "", requests)
    assert cause in run.error
    assert "sk-wrong" not in run.error
    assert (job.runs.count() == 2) == retried
    assert not Message.objects.exists()
    assert len(chat.alerts()) == len(chat.messages)


def test_history_is_bounded_and_quiet_runs_do_not_push_out_results(engine, agent_model, settings):
    settings.CRONSITE_HISTORY_TOKENS = 300
    job = engine.add(message="News?")
    agent_model.script.extend(
        [f"Result {number} " + "word " * 100 for number in range(6)] + ["NO_REPLY"] * 20
    )
    statuses = [engine.run(job).delivery_status for _ in range(27)]
    assert statuses.count("silent") == 20
    replies = [
        item["content"] for item in agent_model.requests[-1].json["messages"] if item["role"] == "assistant"
    ]
    assert [reply[:8] for reply in replies] == ["Result 4", "Result 5"]


@pytest.mark.parametrize(("session", "remembered"), [("isolated", 1), ("main", 2), ("fresh", 0)])
def test_what_each_kind_of_session_remembers(engine, agent_model, session, remembered):
    job, other = (engine.add(message="News?", session=session) for _ in range(2))
    for turn in (job, other, job):
        engine.run(turn)
    roles = [item["role"] for item in agent_model.requests[-1].json["messages"]]
    assert roles.count("assistant") == remembered


@pytest.mark.parametrize(("reply", "stored"), [("a\0b\ud800", "a\ufffdb?"), ("", "")])
def test_any_reply_can_be_stored(engine, agent_model, reply, stored):
    agent_model.default = reply
    run = engine.run(engine.add(message="Hi"))
    assert (run.status, run.output) == ("ok", stored)


def test_the_heartbeat_goes_through_the_checklist_and_is_silent_when_all_is_well(engine, agent_model, chat):
    job_update(OPERATOR, HEARTBEAT_JOB, {"enabled": True, "channel": "webhook", "deliver_response": True})
    job = Job.objects.get(id=HEARTBEAT_JOB)
    assert engine.fire(job).reason == "no_checklist"
    agent_update(OPERATOR, "default", {"checklist": "- Is the disk full?"})
    agent_model.script.extend(["HEARTBEAT_OK", "The disk is full."])
    assert [engine.fire(job).delivery_status for _ in range(2)] == ["silent", "sent"]
    assert "Is the disk full?" in agent_model.requests[0].json["messages"][-1]["content"]
    assert chat.texts() == ["The disk is full."]


def test_after_a_thousand_runs_the_prompt_is_no_larger_than_after_a_hundred(engine, agent_model):
    agent_model.default = "All is well. " * 40
    job = engine.add(message="News?")
    engine.run(job)
    exchange, sizes = list(job.messages.order_by("id").values("session_id", "job_id", "role", "content")), []
    for runs in (100, 1000):
        # The runs in between are copies of the first one's messages, which is all that a prompt draws on.
        missing = runs - job.messages.count() // 2
        Message.objects.bulk_create(Message(**message) for message in exchange * missing)
        engine.run(job)
        sizes.append(sum(len(item["content"]) for item in agent_model.requests[-1].json["messages"][1:]))
    assert 20_000 < sizes[1] <= sizes[0] < 8000 * 4
