"""Unique names that sort by time, so that files and row groups of like age lie together."""

import os
import time

ID = r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}"  # the pattern of what `new_id` gives


def new_id() -> str:
    """A version 7 UUID (RFC 9562 5.7)."""
    bits = (time.time_ns() // 1_000_000) << 80 | int.from_bytes(os.urandom(10))
    bits = bits & ~(0xF << 76 | 0x3 << 62) | 0x7 << 76 | 0x2 << 62
    text = f"{bits:032x}"
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
