"""Child processes that cannot outlive their parent, however it ends.

Each child holds one end of a socket pair, and talks to its parent through it. It ends when the
other end closes, which the kernel does even after `kill -9`.
"""

import math
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import Any, Self

# The child runs this very copy of nightcrawl, and -P keeps the working folder off its path.
_START = (
    "import sys; sys.path.insert(0, sys.argv.pop(1)); import nightcrawl; sys.path.pop(0);"
    "import runpy; runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)
_CHECK_EVERY = 0.05  # seconds


class Child:
    """Runs a module. `holding` are descriptors that it keeps open.

    Once its pipe is closed, it has `grace` seconds to exit. Then its process group is killed.
    """

    def __init__(
        self,
        module: str,
        *args: object,
        env: Mapping[str, str],
        grace: float = 0,
        holding: Sequence[int] = (),
    ) -> None:
        ours, theirs = socket.socketpair()
        root = Path(__file__).parents[3]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, root, module, *map(str, (grace, *args))],
                stdin=theirs.fileno(),
                pass_fds=holding,
                env=env,
                process_group=0,  # Ctrl-C is for the parent, which stops things in order
            )
        self.pipe, self._grace = Connection(ours.detach()), grace
        self.pid = self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: object) -> None:
        with suppress(OSError):  # it has ended, which `receive` will report
            self.pipe.send(message)

    def receive(
        self,
        timeout: float,
        check: Callable[[], str | None] = lambda: None,
        pipe: Connection | None = None,
    ) -> Any:
        """Its next message. Raises ChildProcessError, with the child ended, if none comes.

        `check` is called while waiting, and may return a reason to kill the child. Its own time
        does not count against `timeout`. The message is a `Connection` if the child has called
        `Parent.branch`, and that can be given as `pipe`.
        """
        cause, pipe = None, pipe or self.pipe
        with suppress(EOFError, OSError):
            for _ in range(max(1, math.ceil(timeout / _CHECK_EVERY))):
                if cause := check():
                    break
                if pipe.poll(_CHECK_EVERY):
                    message = pipe.recv()
                    return Connection(recv_handle(pipe)) if message is Connection else message
            cause = cause or f"it took over {timeout:g} s"
        self.kill()
        raise ChildProcessError(cause or f"its process ended with code {self._process.returncode}")

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self._grace)
        self.kill()


class Parent:
    """The child's side. Once the pipe closes, this process gets SIGTERM, then SIGKILL."""

    def __init__(self) -> None:
        self._pipe = Connection(os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        grace, *self.args = sys.argv[1:]
        self.messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()  # still pickled
        threading.Thread(target=self._read_until_closed, args=[float(grace)], daemon=True).start()

    def send(self, message: object) -> None:
        with suppress(OSError):
            self._pipe.send(message)

    def branch(self) -> Connection:
        """A further pipe to the parent, whose other end is sent as a message."""
        ours, theirs = Pipe()
        with theirs, suppress(OSError):
            self._pipe.send(Connection)
            send_handle(self._pipe, theirs.fileno(), os.getppid())
        return ours

    def _read_until_closed(self, grace: float) -> None:
        with suppress(EOFError, OSError):
            while True:
                self.messages.put(self._pipe.recv_bytes())
        if grace:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(grace)
        os.killpg(0, signal.SIGKILL)
