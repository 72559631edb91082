"""Child processes that cannot outlive their parent, however it ends.

Each child holds one end of a socket pair. It reports there that it is ready, and winds down when
the other end closes, which the kernel sees to even after `kill -9`.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn, Self

from nightcrawl.storage.errors import NightcrawlError

GRACE = 45.0  # seconds from being let go to being killed
_READY = b"ready"


class Child:
    """Runs a module in a session of its own. `holding` are descriptors that it keeps open."""

    def __init__(
        self, name: str, *args: object, env: Mapping[str, str], holding: Sequence[int] = ()
    ) -> None:
        self.name = name
        self.line, theirs = socket.socketpair()
        module = f"{__package__}.{name}"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *map(str, args)],
                stdin=theirs.fileno(),
                pass_fds=holding,
                env=env,
                start_new_session=True,  # Ctrl-C is for the parent, which stops things in order
            )

    def wait_ready(self, stop: threading.Event) -> bool:
        """False if it was told to stop first."""
        while not select.select([self.line], [], [], 0.1)[0]:
            if stop.is_set():
                return False
        if (word := self.line.recv(4096)) != _READY:
            raise NightcrawlError(word.decode(errors="replace") or self._epitaph)
        return True

    def check(self) -> None:
        if self._process.poll() is not None:
            raise NightcrawlError(self._epitaph)

    @property
    def _epitaph(self) -> str:
        return f"The Prefect {self.name} ended unexpectedly. Run `nightcrawl serve` again."

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.line.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE)
        with suppress(ProcessLookupError, PermissionError):  # whatever it left behind
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class Parent:
    """The child's side. Once the parent lets go, this process gets SIGTERM."""

    def __init__(self) -> None:
        self._line = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=self._follow, daemon=True).start()

    def ready(self) -> None:
        with suppress(OSError):
            self._line.sendall(_READY)

    def give_up(self, why: str) -> NoReturn:
        with suppress(OSError):
            self._line.sendall(why.encode(errors="replace"))
        sys.exit(1)

    def _follow(self) -> None:
        with suppress(OSError):
            self._line.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE)
        os.killpg(0, signal.SIGKILL)
