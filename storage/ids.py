"""Unique names that sort by time, so that files and row groups of like age lie together."""

import os
import time
from datetime import datetime

ID = r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}"  # the pattern of what `new_id` gives


def new_id() -> str:
    """A version 7 UUID (RFC 9562 5.7)."""
    return _version_7(time.time_ns() // 1_000_000, os.urandom(10))


def id_at(moment: datetime, digest: bytes) -> str:
    """The id of something from that moment. The same digest gives the same id."""
    return _version_7(int(moment.timestamp() * 1000), digest[:10])


def _version_7(milliseconds: int, rest: bytes) -> str:
    bits = milliseconds << 80 | int.from_bytes(rest)
    bits = bits & ~(0xF << 76 | 0x3 << 62) | 0x7 << 76 | 0x2 << 62
    text = f"{bits:032x}"
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
