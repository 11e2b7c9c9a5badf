import json

import pytest

from tests.support.waiting import free_port

TASKS = [
    {"name": "日报", "schedule": "0 9 * * *", "message": "生成\n日报"},
    {"name": "b", "every": "30d", "text": "x", "channel": "webhook", "chat_id": -1001234567890123456},
]
CLEAN = json.dumps(TASKS, ensure_ascii=False, indent=2)


@pytest.mark.parametrize("program", ["", "manager"])
@pytest.mark.parametrize(
    "text",
    [CLEAN, f'{{"jobs": {CLEAN}}}', "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n") + "\r\n\r\n"],
    ids=range(4),
)
def test_a_batch_file_as_people_save_it_gives_the_same_jobs(cli, tmp_path, program, text):
    (tmp_path / "tasks.json").write_bytes(text.encode())
    cli(f"{program} batch-create --file", tmp_path / "tasks.json")
    stored = {(job["name"], job["message"], job["chat_id"]) for job in cli.jobs()}
    assert stored == {("日报", "生成\n日报", None), ("b", "", "-1001234567890123456")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[\n{"name": "a",}]', "line 2"),
        (b"", "not JSON"),
        (b'{"name": "a"}', "array of jobs"),
        (CLEAN.encode("gbk"), "not UTF-8 text (line 3)"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"[" * 200_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_names_the_cause(cli, content, cause):
    error = cli.error("batch-create --file -", stdin=content)
    assert (error["code"], cause in error["message"]) == ("BAD_FILE", True), error


def test_a_batch_reports_each_failed_item_and_keeps_the_rest(cli):
    items = json.dumps(
        [{**TASKS[0], "schedule": "0 25 * * *"}, TASKS[1], "words", {**TASKS[0], "mesage": "x"}]
    )
    error = cli.error("batch-create --file -", stdin=items)
    assert (error["code"], error["successCount"]) == ("BATCH_FAILED", 1)
    assert [item["index"] for item in error["errors"]] == [0, 2, 3]
    assert [job["name"] for job in cli.jobs()] == ["b"]
    first, _, last = cli("manager batch-create --file -", stdin=items, exits=1).stderr.splitlines()[-5:-2]
    assert first.startswith("Item 0 (日报): schedule:")
    assert last.endswith("Did you mean message?")


def test_batch_delete_is_braked_and_reports_what_it_could_not_delete(cli):
    parent, lone = cli.add("parent"), cli.add("lone")
    cli.add("child", "--after parent --text x")
    plan = cli.error("batch-delete nothing lone parent", exits=3)["plan"]
    assert [job["jobId"] for job in plan["jobs"]] == [lone, parent]
    assert len(cli.jobs()) == 3
    error = cli.error("batch-delete nothing lone parent --execute")
    assert error["deletedIds"] == [lone]
    assert [(item["index"], item["code"]) for item in error["errors"]] == [
        (0, "CRON_JOB_NOT_FOUND"),
        (2, "JOB_HAS_FOLLOWERS"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "rm twin --execute",
        "run twin --execute",
        "disable twin",
        "manager delete twin",
        "manager batch-delete twin",
    ],
)
def test_an_ambiguous_job_lists_the_candidates_and_nothing_happens(cli, line):
    ids, before = [cli.add("twin"), cli.add("twin")], cli.jobs()
    complaint = cli(line, exits=1).stderr
    assert all(job_id in complaint for job_id in ids)
    assert cli.jobs() == before


@pytest.mark.parametrize("line", ["rm '' --execute", "manager delete ''", "runs ''"])
def test_an_empty_id_fits_no_job(cli, line):
    cli.add()
    cli(line, exits=1)
    assert len(cli.jobs()) == 1


@pytest.mark.parametrize(
    ("line", "operation", "words"),
    [
        ("cron list --bogus", "cron list", "--bogus"),
        ("list --limit 0", "cron list", "--limit"),
        ("show", "cron show", "JOB"),
        ("lst", "cron", "Did you mean 'list'?"),
        ("set job mesage x", "cron set", "Did you mean message?"),
        ("set job message --execute", "cron set", "--execute"),
        ("set job delete-after maybe", "cron set", "maybe"),
        ("agents grant", "cron agents grant", "AGENT"),
    ],
)
def test_wrong_usage_exits_2_and_says_what_is_accepted(cli, line, operation, words):
    cli.add()
    envelope = cli.json(line, exits=2)
    error = envelope["error"]
    assert (envelope["op"], error["code"], words in error["message"]) == (operation, "USAGE_ERROR", True), (
        error
    )
    assert "--json" in error["acceptedFlags"]
    assert error["usage"].startswith("cronsite")


@pytest.mark.parametrize(
    ("flags", "code", "field"),
    [
        ("--every soon --text x", "INVALID_SCHEDULE", "every"),
        ("--at tomorrow --text x", "INVALID_SCHEDULE", "at"),
        ("--cron '0 0 9 * * *' --text x", "INVALID_SCHEDULE", "schedule"),
        ("--every 1h --tz Mars --text x", "INVALID_SCHEDULE", "timezone"),
        ("--every 1h --cron '* * * * *' --text x", "INVALID_INPUT", "every"),
        ("--every 1h", "INVALID_INPUT", "message"),
        ("--every 1h --text x --budget usd=1", "INVALID_INPUT", "budget"),
        ("--every 1h --text x --budget usd_per_day=nan", "INVALID_INPUT", "budget"),
        ("--every 1h --text x --isolated --session main", "INVALID_INPUT", "session"),
        ("--every 1h --text x --chat-id 5", "INVALID_INPUT", "channel"),
        ("--every 1h --text x --to webhook:a --chat-id b", "INVALID_INPUT", "to"),
        ("--every 1h --text \udcff", "INVALID_INPUT", "text"),
    ],
    ids=range(12),
)
def test_a_bad_value_exits_1_names_its_field_and_stores_nothing(cli, flags, code, field):
    error = cli.error(f"add job {flags}")
    assert (error["code"], error["field"]) == (code, field)
    assert cli.jobs() == []


def test_when_the_server_is_down_it_says_how_to_start_it(cli):
    down = {"CRONSITE_URL": f"http://127.0.0.1:{free_port()}"}
    assert "cronsite serve" in cli("manager list", exits=1, **down).stderr
    error = cli.error("list", **down)
    assert (error["code"], error["retryable"]) == ("SERVER_UNREACHABLE", True)


def test_something_else_on_the_port_is_named(cli, webhook):
    assert cli.error("list", CRONSITE_URL=webhook.url)["code"] == "BAD_RESPONSE"


@pytest.mark.parametrize(
    "variables",
    [
        {"CRONSITE_URL": "localhost:8000"},
        {"CRONSITE_URL": "http://user:secret@127.0.0.1"},
        {"CRONSITE_URL": "http://127.0.0.1:port"},
        {"CRONSITE_TOKEN": "secret\nsecret"},
    ],
)
def test_a_wrong_setting_is_named_and_not_repeated(cli, variables):
    error = cli.error("list", **variables)
    assert (error["code"], "secret" in json.dumps(error)) == ("BAD_SETTING", False)


def test_text_cannot_drive_the_terminal(cli):
    hostile = "a\x1b]0;title\x07\x9b2J\rb\u202e"
    job_id = cli.json("add", f"{hostile}\nname", "--every", "30d", "--text", hostile)["job"]["id"]
    cli.site.run(job_id)
    for line, exits in [
        ("list", 0),
        ("show {}", 0),
        ("runs {}", 0),
        ("inbox", 0),
        ("run {}", 3),
        ("show {} --json", 0),
    ]:
        printed = cli(line.format(job_id), exits=exits, color=True, NO_COLOR="1").output
        assert "title" in printed
        assert not set(printed) & set("\x1b\x07\x9b\r\u202e")
    assert cli.json("show", job_id)["job"]["text"] == hostile
    assert len(cli("list").stdout.splitlines()) == 2


def test_rm_shows_no_plan_that_would_be_refused(cli, new_agent):
    command = cli.add("command", "--every 30d --shell date")
    partner = new_agent(f"view:{cli.agent}", f"modify:{cli.agent}")
    assert partner.error("rm", command)["requiredCapability"] == "shell"
    cli.add("child", "--after command --text x")
    assert cli.error("rm command")["code"] == "JOB_HAS_FOLLOWERS"
