"""Writes the .env file of docker-compose.yml, keeping what it already holds. Needs only Python itself."""

import os
import re
import secrets
import sys
from pathlib import Path

PASSED_ON = re.compile(
    r"CRONSITE_(MODEL|ALERTS|PORT|PING_URL|PUBLIC_URL)|(OPENAI|ANTHROPIC)_(API_KEY|BASE_URL)"
)
SECRETS = ("CRONSITE_SECRET_KEY", "CRONSITE_ADMIN_PASSWORD", "POSTGRES_PASSWORD", "REDIS_PASSWORD")


def host_zone() -> str:
    zone = os.environ.get("CRONSITE_TIMEZONE") or os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    if os.path.isabs(zone):
        zone = os.path.realpath(zone).partition("zoneinfo/")[2]
    if not zone:
        sys.exit("Cannot tell this host's time zone. Run: CRONSITE_TIMEZONE=Asia/Shanghai make up")
    return zone


def held_values(path: Path) -> dict[str, str]:
    text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    return {name: value.strip("'\"") for name, value in re.findall(r"(?m)^(?:export )?(\w+) *= *(.*)", text)}


def complete(path: Path) -> None:
    held = held_values(path)
    wanted = {name: secrets.token_urlsafe(40 if "KEY" in name else 18).lstrip("-") for name in SECRETS}
    wanted["CRONSITE_TIMEZONE"] = held.get("CRONSITE_TIMEZONE") or host_zone()
    wanted.update((name, value) for name, value in os.environ.items() if PASSED_ON.fullmatch(name))
    lines = [f"{name}='{value}'\n" for name, value in wanted.items() if value and not held.get(name)]
    path.touch(mode=0o600)
    path.chmod(0o600)
    if lines:
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * bool(file.tell()) + "".join(lines))


def welcome(path: Path) -> None:
    url = f"http://127.0.0.1:{held_values(path).get('CRONSITE_PORT', 8000)}"
    print(f"""Cronsite is running.

  Admin     {url}/admin/
  Sign in   as admin, with CRONSITE_ADMIN_PASSWORD from {path}
  CLI       docker compose exec -T web python manage.py token
            cronsite login {url}""")


if __name__ == "__main__":
    (welcome if "--welcome" in sys.argv else complete)(Path(sys.argv[1]))
