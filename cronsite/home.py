"""The data folder and its private files. Clients use this too, so it does not import Django."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_data_path

DEFAULT_URL = "http://127.0.0.1:8000"
SQLITE_FILE = "cronsite.sqlite3"
MOVED_FILE = "cronsite.sqlite3.moved"


def home() -> Path:
    chosen = os.environ.get("CRONSITE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("cronsite", appauthor=False)


def unusable_folder(error: OSError) -> str:
    cause = "It is not a folder" if isinstance(error, FileExistsError) else error.strerror
    return f"Cannot use the data folder {home()}: {cause}. Set CRONSITE_HOME to another one."


def read_private(name: str) -> str | None:
    try:
        return (home() / name).read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return None


def write_private(name: str, text: str, *, replace: bool = True) -> None:
    """Write a file whole, readable by its owner only. Without `replace`, the first writer wins."""
    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=folder)
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(descriptor)
        (os.replace if replace else os.link)(draft, folder / name)
    except FileExistsError:
        pass
    finally:
        Path(draft).unlink(missing_ok=True)
