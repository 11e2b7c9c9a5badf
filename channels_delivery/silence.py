"""How a reply says that there is nothing to report."""

import re

MARKERS = ("@@SILENT@@", "HEARTBEAT_OK", "NO_REPLY", "[SILENT]")
_MARKER = re.compile(r"@@SILENT@@|\[SILENT\]|(?<![A-Za-z0-9_])(?:HEARTBEAT_OK|NO_REPLY)(?![A-Za-z0-9_@])")
_DRESSING = " \t\r\n*_`\"'.。!"


def spoken(reply: str) -> str:
    """What a chat should see: the reply without its markers, or nothing if that was all it held."""
    rest, markers = _MARKER.subn("", reply)
    return "" if markers and not rest.strip(_DRESSING) else rest.strip()
