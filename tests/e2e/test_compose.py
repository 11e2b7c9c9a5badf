"""docker-compose.yml without Docker: Compose reads it, and its commands run as local processes."""

import shutil
import subprocess
import sys
from contextlib import closing

import pytest
import yaml
from dotenv import dotenv_values

from tests.support.servers import Redis
from tests.support.site import ROOT, Site


@pytest.fixture
def compose(tmp_path):
    program = [shutil.which("docker-compose")] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(program[0]) or subprocess.run([*program, "version"], capture_output=True).returncode:
        pytest.skip("This test needs Docker Compose, though not a Docker engine.")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    return lambda: subprocess.run(
        [*program, "config"],
        cwd=tmp_path,
        env={"HOME": tmp_path},
        capture_output=True,
        text=True,
    )


def write_env(folder, zone="Europe/Warsaw"):
    variables = {"TZ": zone, "CRONSITE_MODEL": "openai-chat:small"}
    subprocess.run([sys.executable, ROOT / "deploy/write_env.py", folder / ".env"], env=variables, check=True)
    return dotenv_values(folder / ".env")


def test_there_is_no_default_secret(compose, tmp_path):
    (tmp_path / ".env").touch()
    assert "run make up" in compose().stderr
    assert write_env(tmp_path) == write_env(tmp_path)
    assert compose().returncode == 0


def test_a_users_own_env_file_is_completed_and_made_private(tmp_path):
    (tmp_path / ".env").write_bytes(
        b"CRONSITE_MODEL=anthropic:mine\r\nPOSTGRES_PASSWORD=\r\nCRONSITE_PORT=9000"
    )
    (tmp_path / ".env").chmod(0o644)
    values = write_env(tmp_path, ":/usr/share/zoneinfo/Asia/Tokyo")
    assert (values["CRONSITE_MODEL"], values["CRONSITE_PORT"]) == ("anthropic:mine", "9000")
    assert values["CRONSITE_TIMEZONE"] == "Asia/Tokyo"
    assert len(values["POSTGRES_PASSWORD"]) > 16
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600


def test_the_named_commands_make_a_fleet_that_one_can_sign_in_to(compose, postgres, tmp_path):
    secrets = write_env(tmp_path)
    services = yaml.safe_load(compose().stdout)["services"]
    [(name, port)] = [(name, port) for name, service in services.items() for port in service.get("ports", [])]
    assert name == "web"
    assert "127.0.0.1" in str(port)
    postgres.execute("CREATE ROLE cronsite LOGIN")
    postgres.execute("CREATE DATABASE cronsite OWNER cronsite")

    with closing(Redis(services["redis"]["command"][-1])) as redis, closing(Site(tmp_path)) as site:
        addresses = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "web:8000": f"127.0.0.1:{site.port}",
            "0.0.0.0:8000": f"127.0.0.1:{site.port}",
            "/data": str(site.home),
        }

        def local(text):
            for inside, outside in addresses.items():
                text = text.replace(inside, outside)
            return text

        for name in ("migrate", "web", "beat", "worker"):
            site.environment |= {key: local(value) for key, value in services[name]["environment"].items()}
            process = site.spawn(name, *map(local, services[name]["command"]))
            assert name != "migrate" or process.wait() == 0, site.logs()
        site.until(lambda: site.health().get("ok"), 90)
        for name in ("web", "beat", "worker"):
            assert site.execute(*services[name]["healthcheck"]["test"][1:]).returncode == 0

        login = f"{site.url}/admin/login/?next=/admin/"
        form = {"username": "admin", "password": secrets["CRONSITE_ADMIN_PASSWORD"]}
        form["csrfmiddlewaretoken"] = site.http.get(login).cookies["csrftoken"]
        assert site.http.post(login, data=form, follow_redirects=True).url.path == "/admin/"
        site.use_token(site.manage("token"))
        job_id = site.add(at="in 1s")
        site.until(lambda: site.runs(job_id, "ok"))
        assert site.job(job_id)["timezone"] == "Europe/Warsaw"
