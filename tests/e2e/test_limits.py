"""Past a limit there is a clear refusal, and too much of anything costs bounded memory."""

import json
import resource

import psutil
import pytest

MEGABYTE = 1024 * 1024
JOB = {"name": "job", "every": "1h", "text": "Hello"}


@pytest.fixture(scope="module")
def capped_site(shared_site):
    """The server may take 400 MB more than it has."""
    server = psutil.Process(shared_site.processes["serve"].pid)
    before = server.rlimit(resource.RLIMIT_DATA)
    server.rlimit(resource.RLIMIT_DATA, (server.memory_info().data + 400 * MEGABYTE, before[1]))
    yield shared_site
    server.rlimit(resource.RLIMIT_DATA, before)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("jobs", lambda: " " * 17 * MEGABYTE, 413, "at most 16777216 bytes"),
        ("jobs", lambda: '{"tags":' + "[" * 30 + "]" * 30 + "}", 400, "20 deep"),
        ("jobs", lambda: "[" * MEGABYTE, 400, "20 deep"),
        ("jobs", lambda: json.dumps(JOB | {"text": "a" * 100_001}), 422, "100000 characters"),
        ("jobs", lambda: json.dumps(JOB | {"tags": ["a"] * 3_000_000}), 422, "50 elements"),
        ("jobs/batch", lambda: json.dumps({"jobs": [JOB] * 10_001}), 422, "at most 10000 jobs"),
        ("jobs/batch-delete", lambda: json.dumps({"job_ids": ["a"] * 3_000_000}), 422, "10000"),
    ],
)
def test_a_request_past_a_limit_is_refused(capped_site, path, body, status, cause):
    response = capped_site.http.post(path, content=body())
    assert response.status_code == status
    assert cause in response.json()["message"]


def test_a_command_may_print_a_gigabyte_of_binary(capped_site):
    run = capped_site.run(capped_site.add(shell="head -c 1000000000 /dev/zero; echo end"))
    assert (run["status"], run["output"][-5:]) == ("ok", "\ufffdend\n")
