"""Reads settings from the environment. A wrong value stops the process with one line that names it."""

import os
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import environ
import tzlocal

from cronsite.home import home, read_private, write_private
from jobs.schedule import parse_zone

T = TypeVar("T")


def setting(name: str, default: T, parse: Callable[[str], T]) -> T:
    text = os.environ.get(name, "").strip()
    try:
        return parse(text) if text else default
    except ValueError as error:
        sys.exit(f"{name} is wrong: {error}")


def count(name: str, default: int, least: int = 1) -> int:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ValueError(f"it takes a whole number of at least {least}, not {text!r}.")
        return int(text)

    return setting(name, default, parse)


def words(name: str) -> list[str]:
    return os.environ.get(name, "").replace(",", " ").split()


def url(name: str, *schemes: str) -> str:
    def parse(text: str) -> str:
        if urlsplit(text).scheme not in schemes:
            raise ValueError(f"it takes a URL that starts with {schemes[0]}://.")
        return text

    return setting(name, "", parse)


def time_zone() -> str:
    chosen = setting("CRONSITE_TIMEZONE", "", lambda name: parse_zone(name).key)
    try:
        return chosen or parse_zone(tzlocal.get_localzone_name() or "UTC").key
    except (LookupError, ValueError):
        sys.exit(
            "This host's time zone has no IANA name. Set CRONSITE_TIMEZONE, for example to Asia/Shanghai."
        )


def database(address: str, sqlite_file: Path, connections: int, lease_seconds: int) -> dict[str, Any]:
    if not address:
        options = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        }
        return {"ENGINE": "cronsite.sqlite", "NAME": sqlite_file, "CONN_MAX_AGE": None, "OPTIONS": options}
    config = environ.Env.db_url_config(address)
    config["CONN_HEALTH_CHECKS"] = True
    config["OPTIONS"] = {
        "pool": {"min_size": 1, "max_size": connections, "timeout": 10, "reconnect_timeout": 3},
        "connect_timeout": 5,
        # The timeout frees the locks of a frozen process. Compiling our short queries only costs time.
        "options": f"-c idle_in_transaction_session_timeout={max(lease_seconds, 5)}s -c jit=off",
        **config.get("OPTIONS", {}),
    }
    return config


def secret_key(sqlite_file: Path) -> str:
    try:
        if key := os.environ.get("CRONSITE_SECRET_KEY") or read_private("secret_key"):
            return key
        if sqlite_file.exists():
            sys.exit(
                f"The secret key {home() / 'secret_key'} is missing. Restore it from a backup, or put "
                "50 random characters in that file and enter the model keys and account secrets again."
            )
        write_private("secret_key", secrets.token_urlsafe(50), replace=False)
        return secret_key(sqlite_file)
    except OSError as error:
        sys.exit(f"Cannot use the data folder {home()}: {error.strerror}. Set CRONSITE_HOME to another one.")
