"""Schemathesis sends what the OpenAPI schema allows, and what it does not. EXAMPLES=200 makes it long."""

import os

# Left out: the routes that call an address which the fuzzer could have stored, and the one that unpauses.
CALLING_OUT = "/(test|ask|resume|doctor|confirm|resend)$"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_request_gets_a_500_or_a_reply_outside_the_schema(new_site, webhook):
    site = new_site().start()
    job_id = site.add()
    site.call("POST", "accounts", webhook.account)
    site.call("POST", "sessions", {"name": "team"})
    existing = {"jobs": job_id, "runs": site.run(job_id)["id"], "agents": "default", "sessions": "team"}
    existing |= {"accounts": "webhook:default", "tools": "list_jobs"}
    site.call("POST", "pause")
    (site.folder / "schemathesis.toml").write_text(
        "".join(
            f'[[operations]]\ninclude-path-regex = "^/api/cron/{kind}/"\nexclude-method = "DELETE"\n'
            f'parameters = {{ "path.id" = "{key}" }}\n'
            for kind, key in existing.items()
        )
    )
    result = site.execute(
        *("schemathesis", "run", f"{site.url}/api/schema", "--header", f"Authorization: Bearer {site.token}"),
        *("--checks", CHECKS, "--exclude-path-regex", CALLING_OUT, "--phases", "fuzzing"),
        *("--max-examples", os.environ.get("EXAMPLES", "12"), "--seed", os.environ.get("SEED", "1")),
        *("--generation-database=none", "--suppress-health-check=all"),
    )
    assert result.returncode == 0, result.stdout[-12000:] + result.stderr
    assert "Traceback" not in site.logs()
