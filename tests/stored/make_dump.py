"""Makes the dump of a release: `python -m tests.stored.make_dump 0.2.0`. A released dump is never edited."""

import json
import signal
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.model_server import ModelServer
from tests.support.site import Embedded
from tests.support.webhook_server import WebhookServer

SECRET_KEY = "the-secret-key-of-the-stored-test-databases"


def use(site, model, webhook):
    """Leaves a row in each kind of table, and gives the paths that read them back."""
    price = {model.settings["model"]: {"input": 1, "output": 2}}
    site.call("PATCH", "agents/default", {**model.settings, "price": price, "checklist": "Is the disk full?"})
    site.call(
        "POST", "agents", {"id": "研究", "grants": ["view:default"], "budget": {"tokens_per_day": 9000}}
    )
    site.call("POST", "accounts", webhook.account)
    site.call("POST", "sessions", {"name": "team", "channel": "webhook", "chat_id": "team"})
    site.call("PUT", "budget", {"budget": {"tokens_per_month": 10**9}})
    chat = {"channel": "webhook", "chat_id": "007", "deliver_response": True}
    talker = site.add(name="每日天气", schedule="0 9 * * 1-5", message="天气？", tags=["daily"], **chat)
    failing = site.add(name="Backup", every="6h", shell="echo full >&2; exit 2", idempotency_key="backup")
    follower = site.add(name="Follower", after=talker, timezone="America/Sao_Paulo")
    gone = site.add(name="Deleted", text="Goodbye")
    runs = [site.run(job_id)["id"] for job_id in (talker, failing, gone)]
    site.until(lambda: site.runs(follower, "ok"))
    site.call("PUT", f"jobs/{talker}", {"message": "今天的天气？", "jitter": "5m"})
    site.call("PUT", f"jobs/{talker}/notepad", {"notepad": "Last seen: rain"})
    site.call("DELETE", f"jobs/{gone}")
    site.call("POST", "pause")
    of_the_job = [f"jobs/{talker}/{part}" for part in ("messages", "notepad", "revisions")]
    lists = ["jobs", "jobs/deleted", "runs", "inbox", "agents", "accounts", "sessions"]
    return [*lists, "jobs?tag=daily", *of_the_job, *(f"runs/{run_id}" for run_id in runs)]


def make(version):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ModelServer()) as model,
        closing(WebhookServer()) as webhook,
        closing(Embedded(folder, CRONSITE_SECRET_KEY=SECRET_KEY)) as site,
    ):
        replies = {
            path: site.http.get(path).raise_for_status().json() for path in use(site.start(), model, webhook)
        }
        site.stop("serve", signal.SIGINT)
        with closing(sqlite3.connect(site.home / "cronsite.sqlite3")) as database:
            Path(__file__).with_name(f"{version}.sql").write_text("\n".join(database.iterdump()) + "\n")
    expected = json.dumps({"token": site.token, "replies": replies}, ensure_ascii=False, indent=1)
    Path(__file__).with_name(f"{version}.json").write_text(expected + "\n")


if __name__ == "__main__":
    make(sys.argv[1])
