"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from glob import glob
from pathlib import Path

import psycopg
import redis

from tests.support.waiting import free_port, until


def postgres_program(name):
    return next(iter(sorted(glob(f"/usr/lib/postgresql/*/bin/{name}"), reverse=True)), shutil.which(name))


def missing_programs():
    found = {"PostgreSQL": postgres_program("initdb"), "Redis": shutil.which("redis-server")}
    return [name for name, path in found.items() if not path]


class Postgres:
    def __init__(self, *settings):
        self.folder, self.port, self.settings = (
            Path(tempfile.mkdtemp(prefix="cronsite-pg-")),
            free_port(),
            settings,
        )
        # PostgreSQL refuses to run as root.
        self._as = {"cwd": self.folder, "user": "nobody" if os.geteuid() == 0 else None}
        if self._as["user"]:
            shutil.chown(self.folder, self._as["user"])
        initdb = [
            postgres_program("initdb"),
            "data",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([*initdb, "--locale=C"], check=True, capture_output=True, **self._as)
        self.start()

    def start(self):
        command = [
            postgres_program("postgres"),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
        ]
        with (self.folder / "log").open("a") as log:
            options = [f"--{setting}" for setting in self.settings]
            self.process = subprocess.Popen(command + options, stderr=log, **self._as)
        until(self._answers, explain=(self.folder / "log").read_text)

    def stop(self, number=signal.SIGQUIT):
        """SIGQUIT is PostgreSQL's crash: the next start replays the log."""
        self.process.send_signal(number)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            result = connection.execute(statement)
            return result.fetchall() if result.description else []

    def connections(self):
        return self.execute("SELECT count(*) FROM pg_stat_activity WHERE starts_with(datname, 'db_')")[0][0]

    def new_database(self):
        name = f"db_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True


class Redis:
    def __init__(self, password=None):
        self.port, self.password = free_port(), password
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            [*command, "--requirepass", self.password or ""], stdout=subprocess.DEVNULL
        )
        until(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    close = stop

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False
