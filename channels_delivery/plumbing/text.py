def storable(text: str, most_bytes: int) -> str:
    """Text that any database takes: no NUL, no lone surrogate, and cut with a notice if too long."""
    data = text.replace("\0", "\ufffd").encode(errors="replace")
    if len(data) <= most_bytes:
        return data.decode()
    return f"{data[:most_bytes].decode(errors='ignore')}\n[cut at {most_bytes} bytes]"
