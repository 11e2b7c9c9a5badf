"""The CLI runs in this process, which is quick, and talks HTTP to a server that runs in its own."""

import json
import os
import shlex
import uuid
from contextlib import closing

import pytest
from click.testing import CliRunner

from cronsite.cli import main
from tests.support.model_server import ModelServer
from tests.support.webhook_server import WebhookServer

PRICE = {"openai-chat:small": {"input": 1000, "output": 1000}}


class Terminal:
    """Types commands as one agent of the shared site, or with `token` as anyone else."""

    def __init__(self, site, token, agent=None, **variables):
        self.site, self.agent = site, agent
        inherited = {
            name: None for name in os.environ if name.startswith(("CRONSITE_", "COUNTBOT_", "NO_COLOR"))
        }
        self.variables = inherited | {"CRONSITE_URL": site.url, "CRONSITE_TOKEN": token, **variables}

    def __call__(self, line, *more, exits=0, stdin=None, color=False, **variables):
        arguments = [*shlex.split(line), *map(str, more)]
        result = CliRunner().invoke(
            main, arguments, stdin, self.variables | variables, catch_exceptions=False, color=color
        )
        assert result.exit_code == exits, result.output
        return result

    def json(self, line, *more, **options):
        return json.loads(self(line, *more, "--json", **options).stdout)

    def error(self, line, *more, exits=1, **options):
        envelope = self.json(line, *more, exits=exits, **options)
        assert envelope["success"] is False
        return envelope["error"]

    def add(self, name="job", flags="--every 30d --text Hello", **options):
        return self.json("add", name, *shlex.split(flags), **options)["job"]["id"]

    def jobs(self):
        """This agent's jobs as the API has them, oldest first."""
        return self.site.call("GET", "jobs", agent=self.agent)["jobs"][::-1]


@pytest.fixture
def admin(shared_site):
    return Terminal(shared_site, shared_site.token)


@pytest.fixture
def new_agent(shared_site):
    """A terminal of a new agent. Its jobs are deleted afterwards, so that none fires during later tests."""
    terminals = []

    def make(*grants, **fields):
        agent = f"cli-{uuid.uuid4().hex[:8]}"
        shared_site.call("POST", "agents", {"id": agent, "grants": grants, **fields})
        terminals.append(
            Terminal(shared_site, shared_site.call("POST", f"agents/{agent}/tokens")["token"], agent)
        )
        return terminals[-1]

    yield make
    shared_site.call(
        "POST", "jobs/batch-delete", {"job_ids": [job["id"] for each in terminals for job in each.jobs()]}
    )


@pytest.fixture(scope="module")
def module_model():
    with closing(ModelServer()) as server:
        server.default = "Done."
        yield server


@pytest.fixture
def cli(new_agent, module_model):
    """An agent with a model and the shell right, which sees only its own jobs."""
    module_model.requests.clear()
    return new_agent("shell", **module_model.settings, price=PRICE)


@pytest.fixture
def group(shared_site):
    """A chat that receives; `variables` are those of a command that is run from it."""
    with closing(WebhookServer()) as server:
        account_id = uuid.uuid4().hex[:8]
        shared_site.call("POST", "accounts", server.account | {"account_id": account_id})
        server.address = f"webhook/{account_id}:team"
        server.variables = {
            "COUNTBOT_CHANNEL": "webhook",
            "COUNTBOT_ACCOUNT_ID": account_id,
            "COUNTBOT_CHAT_ID": "team",
        }
        yield server
