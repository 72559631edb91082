"""Whether a store has a live writer.

Trying its lock would tell, but a command that started in that instant would be turned away.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from nightcrawl.storage import manifest
from nightcrawl.storage.store import Store

_LONGEST_SILENCE = timedelta(minutes=10)


def is_writing(store: Store, now: datetime) -> bool:
    """Linux lists the locks held on this machine. Elsewhere, a recent commit is the only sign."""
    if folder := store.files.folder:
        with suppress(OSError):
            locks, lock = Path("/proc/locks").read_text(), folder / "writer.lock"
            return lock.exists() and bool(re.search(rf"FLOCK .*:{lock.stat().st_ino} ", locks))
    commits = store.files.list(manifest.FOLDER).values()
    latest = max((info.mtime_ns / 1e9 for info in commits), default=0)
    return latest > (now - _LONGEST_SILENCE).timestamp()
