"""PostgreSQL refuses a NUL that SQLite takes, and neither takes a lone surrogate."""

import json
import re
from urllib.parse import quote

import pytest
from django.contrib.auth.models import User
from drf_spectacular.generators import SchemaGenerator

NUL, SURROGATE = "a\0b", "a\ud800b"


@pytest.fixture
def job(engine):
    return engine.add()


def bodies(shape, job, odd):
    """A body for each field, which holds the odd text there and plain values in the required ones."""
    plain = {"job": str(job.id), "schedule": "0 9 * * *", "channel": "webhook", "run_id": 1}
    base = {name: plain.get(name, "x") for name in shape.get("required", ())}
    yield base | {odd: 1}
    for name, field in shape.get("properties", {}).items():
        kind = str(field.get("type"))
        yield base | {name: [odd] if "array" in kind else {odd: odd} if "object" in kind else odd}


def requests(api, job, odd):
    schema = SchemaGenerator().get_schema(public=True)
    in_url = quote(odd, errors="surrogatepass")
    for pattern, operations in schema["paths"].items():
        key = {"jobs": str(job.id), "agents": "default"}.get(pattern.split("/")[3], "1")
        path = re.sub(r"\{\w+}", key, pattern)
        for method, operation in operations.items():
            if path != pattern:
                yield method, re.sub(r"\{\w+}", in_url, pattern), {}
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "query":
                    yield method, f"{path}?{parameter['name']}={in_url}", {}
            if body := operation.get("requestBody"):
                name = body["content"]["application/json"]["schema"].get("$ref", "").rpartition("/")[2]
                shape = schema["components"]["schemas"].get(name, {})
                yield from ((method, path, fields) for fields in bodies(shape, job, odd))
    for tool in api.call("GET", "tools")["tools"]:
        path = f"/api/cron/tools/{tool['name']}/call"
        yield from (("post", path, fields) for fields in bodies(tool["input_schema"], job, odd))


@pytest.mark.parametrize("odd", [NUL, SURROGATE], ids=["nul", "surrogate"])
def test_no_path_query_or_field_of_the_api_gives_a_500(api, job, odd):
    api.raise_request_exception = False
    failed = [
        (method, path, body)
        for method, path, body in requests(api, job, odd)
        if api.generic(method, path, json.dumps(body), "application/json").status_code >= 500
    ]
    assert failed == []


def test_a_nul_in_an_address_of_the_admin_is_refused(client, db):
    client.force_login(User.objects.create_superuser("root"), "django.contrib.auth.backends.ModelBackend")
    for path in ("jobs/agent/a%00b/change/", "auth/user/?username=a%00b"):
        assert client.get(f"/admin/{path}").status_code == 400
    assert client.get("/admin/auth/user/?q=100%2500").status_code == 200


def test_a_nul_in_the_sign_in_form_is_a_failed_sign_in(client, db):
    assert client.post("/admin/login/", {"username": NUL, "password": NUL}).status_code == 200
    assert client.post("/admin/login/", {"username": "root", "password": "no", NUL: NUL}).status_code == 200


def test_the_schema_ignores_its_query(client):
    response = client.get("/api/schema?version=a%00%0Ab&lang=a%00b")
    assert response["Content-Disposition"] == 'inline; filename="Cronsite.json"'
    assert response.json()["info"]["version"] == "1"
