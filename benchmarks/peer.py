"""Runs one of the scripts in peers/, in the peers' own environment."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.stage import Stage
from tests.support.servers import Redis
from tests.support.site import Site

PEERS = {
    "APScheduler": "on_apscheduler",
    "RedBeat": "on_redbeat",
    "DBOS": "on_dbos",
    "django-celery-beat": "on_stock_beat",
}
SCRIPTS = Path(__file__).parent / "peers"


class Peer(Site):
    def __init__(self, folder: Path, count: int, lead: float, **variables: str) -> None:
        self.due, self.log = int(time.time() + lead), folder / "events"
        self.log.touch()
        settings = {"BENCH_COUNT": count, "BENCH_DUE": self.due, "BENCH_LOG": self.log}
        super().__init__(
            folder, SCRIPTS, PYDANTIC_AI_NO_VERSION_CHECK=1, PYDANTIC_AI_NO_BANNER=1, **settings, **variables
        )

    def events(self, name: str) -> list[float]:
        lines = self.log.read_text().split("\n")[:-1]
        return [float(line.partition(" ")[2]) for line in lines if line.startswith(name)]


@contextmanager
def running_peer(
    stage: Stage, script: str, count: int, lead: float, *, sqlite: bool = False, **variables: str
) -> Iterator[Peer]:
    """The peer, ready for `count` tasks that are due `lead` seconds after it was started."""
    folder = stage.new_folder()
    with stage.database() as url, closing(Redis()) as redis:
        database = f"sqlite:///{folder}/peer.sqlite3" if sqlite else url
        with closing(
            Peer(folder, count, lead, DATABASE_URL=database, REDIS_URL=redis.url, **variables)
        ) as peer:
            peer.spawn("peer", stage.peers.absolute() / "bin/python", f"{script}.py")
            peer.until(lambda: peer.events("ready"), 600)
            assert time.time() < peer.due - 1, f"{script} was not ready in time. Give it a longer lead."
            yield peer
