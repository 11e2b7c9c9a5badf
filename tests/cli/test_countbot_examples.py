"""Each example on CountBot's page. `manager` is what the skill's script runs."""

import json
import shlex

import pytest

WEATHER = (
    'manager create --name "每日天气" --schedule "0 9 * * *" --message "查询今天的天气并生成播报" --deliver'
)
TASKS = [
    {"name": "日报", "schedule": "0 9 * * *", "message": "生成日报"},
    {"name": "周报", "schedule": "0 10 * * 1", "message": "生成周报"},
]


def test_the_request_bodies(shared_site):
    body = {
        "name": "每日天气播报",
        "schedule": "0 9 * * *",
        "message": "查询今天的天气并生成播报",
        "enabled": True,
        "channel": "feishu",
        "account_id": "bot",
        "chat_id": "ou_xxxx",
        "deliver_response": True,
        "max_retries": 3,
        "retry_delay": 60,
        "delete_on_success": False,
    }
    job = shared_site.call("POST", "jobs", body)["job"]
    assert job.items() >= body.items()
    batch = shared_site.call("POST", "jobs/batch", {"jobs": TASKS})
    job_ids = [job["id"], *(each["id"] for each in batch["jobs"])]
    deleted = shared_site.call("POST", "jobs/batch-delete", {"job_ids": job_ids})
    assert (deleted["success_count"], deleted["deleted_ids"]) == (3, job_ids)


def test_create_with_deliver_reaches_the_chat_that_it_was_run_from(cli, group):
    assert group.address in cli(WEATHER, **group.variables).stdout
    [job] = cli.jobs()
    assert (job["name"], job["max_retries"], job["retry_delay"]) == ("每日天气", 1, 60)
    cli(f"manager run {job['id'][:6]}")
    assert cli.site.until(lambda: group.texts("team")) == ["Done."]


def test_deliver_outside_a_chat_is_an_error_with_a_command_that_works(cli):
    corrected = cli(WEATHER, exits=1).stderr.splitlines()[-1]
    assert cli.jobs() == []
    cli("", *shlex.split(corrected.replace("CHANNEL", "webhook").replace("CHAT_ID", "team"))[1:])
    assert [(job["chat_id"], job["deliver_response"]) for job in cli.jobs()] == [("team", True)]


def test_create_takes_the_chat_only_with_deliver_and_update_can_add_it(cli, group):
    cli(WEATHER.removesuffix("--deliver"), **group.variables)
    assert cli.jobs()[0]["channel"] is None
    assert cli.error("manager update 每日天气 --deliver true")["code"] == "NO_CHAT"
    cli("manager update 每日天气 --deliver true", **group.variables)
    elsewhere = group.variables | {"COUNTBOT_CHAT_ID": "other"}
    cli("manager update 每日天气 --deliver yes", **elsewhere)
    assert (cli.jobs()[0]["chat_id"], cli.jobs()[0]["deliver_response"]) == ("team", True)
    cli("manager update 每日天气 --here", **elsewhere)
    assert cli.jobs()[0]["chat_id"] == "other"


def test_batch_create_and_batch_delete(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tasks.json").write_text(json.dumps(TASKS, ensure_ascii=False), encoding="utf-8")
    assert "Created 2, failed 0" in cli("manager batch-create --file tasks.json").stdout
    jobs = cli.jobs()
    assert {(job["name"], job["max_retries"]) for job in jobs} == {("日报", 0), ("周报", 0)}
    assert "Deleted 2, failed 0" in cli("manager batch-delete", *(job["id"][:6] for job in jobs)).stdout
    assert cli.jobs() == []


def test_messages_clean_and_reset(cli):
    job_id = cli.add("日报", "--every 30d --message 生成日报")
    for _ in range(6):
        cli.site.run(job_id)
    shown = cli(f"manager messages {job_id} --limit 20").stdout
    assert (shown.count("  生成日报"), shown.count("  Done.")) == (6, 6)
    assert "Deleted 2 messages and kept 10" in cli(f"manager clean {job_id} --keep 10").stdout
    assert "Deleted 10 messages" in cli(f"manager reset {job_id}").stdout
    assert "no messages" in cli(f"manager messages {job_id}").stdout


def test_list_info_update_disable_enable_and_delete(cli):
    job_id = cli.add("天气", "--cron '0 * * * *' --message 看天气")
    cli.site.run(job_id)
    assert all(word in cli("manager list").stdout for word in (job_id[:8], "天气", "0 * * * *", "看天气"))
    assert "Done." in cli(f"manager info {job_id[:6]}").stdout
    cli(f"manager update {job_id[:6]} --schedule '0 */2 * * *' --name 新天气 --enabled false")
    assert (
        cli.site.job(job_id).items()
        >= {"schedule": "0 */2 * * *", "name": "新天气", "enabled": False}.items()
    )
    assert cli.json("manager enable 新天气")["job"]["enabled"] is True
    assert cli.json("manager disable 新天气")["job"]["enabled"] is False
    cli(f"manager delete {job_id[:6]}")
    assert cli.jobs() == []


@pytest.mark.parametrize(
    ("expression", "first"),
    [
        ("0 9 * * *", "T09:00:00"),
        ("*/30 * * * *", "0:00+"),
        ("0 9 * * 1-5", "T09:00:00"),
        ("0 0 1 * *", "-01T00:00:00"),
        ("0 */2 * * *", ":00:00+"),
    ],
)
def test_expressions(cli, expression, first):
    assert first in cli.json("manager validate", expression)["next_run"]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("manager", 1, "batch-create"),
        ("manager create --name x", 2, "--schedule"),
        ("manager validate '61 * * * *'", 1, "61"),
        ("manager update job", 1, "Nothing to change"),
        ("manager update job --enabled maybe", 2, "maybe"),
        ("manager info nothing", 1, "There is no job"),
        ("manager batch-create --file missing.json", 1, "No such file"),
    ],
)
def test_exit_codes(cli, line, code, words):
    assert words in cli(line, exits=code).stderr


def test_built_in_jobs_are_left_out(admin):
    assert "builtin:heartbeat" in admin("list --limit 500 --search builtin:").stdout
    assert "builtin:" not in admin("manager list").stdout
    for verb in ("info", "enable", "run", "delete"):
        assert admin.error(f"manager {verb} builtin:heartbeat")["code"] == "CRON_JOB_NOT_FOUND"


def test_a_list_saved_from_countbot_loads_as_it_is(cli):
    saved = TASKS[0] | {
        "id": "0b0e7a52-6c1d-4b7e-9d53-1f6f0c1c9a11",
        "enabled": False,
        **dict.fromkeys(["channel", "account_id", "chat_id", "last_error", "next_run"]),
        "deliver_response": False,
        "max_retries": 1,
        "retry_delay": 60,
        "delete_on_success": False,
        "last_run": "2026-12-01T09:00:00.120000+08:00",
        "last_status": "ok",
        "run_count": 7,
        "error_count": 0,
        "created_at": "2026-11-24T18:30:00+08:00",
    }
    cli("batch-create --file -", stdin=json.dumps({"jobs": [saved]}))
    assert [(job["name"], job["enabled"], job["run_count"]) for job in cli.jobs()] == [("日报", False, 0)]


def test_a_saved_heartbeat_is_left_out_and_the_indexes_stay_the_files(cli):
    saved = [TASKS[0] | {"id": "builtin:heartbeat"}, {"name": "half"}, TASKS[1]]
    error = cli.error("batch-create --file -", stdin=json.dumps({"jobs": saved}))
    assert [item["index"] for item in error["errors"]] == [1]
    assert "Item 0 is left out: builtin:heartbeat is built in." in error["warnings"]
    assert [job["name"] for job in cli.jobs()] == [TASKS[1]["name"]]


def test_a_replayed_turn_repeats_no_batch(cli):
    for _ in range(2):
        cli("manager batch-create --file -", stdin=json.dumps(TASKS), CRONSITE_SOURCE_TURN="turn-1")
    assert len(cli.jobs()) == len(TASKS)


@pytest.mark.parametrize("line", ["manager update job --deliver true", "set job deliver true"])
def test_a_job_with_a_channel_but_no_chat_takes_the_current_chat_and_keeps_its_account(cli, group, line):
    cli.add(flags="--every 30d --text Hello --channel webhook --account own --no-deliver")
    cli(line, **group.variables)
    [job] = cli.jobs()
    assert (job["account_id"], job["chat_id"], job["deliver_response"]) == ("own", "team", True)
