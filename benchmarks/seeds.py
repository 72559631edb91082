"""Long lists of seeds: the time to the first request, and the memory of all processes together.

    python -m benchmarks.seeds [CASE ...]

Each case is crawled from a seed file, and then again from the seeds that the store remembers.
It fails if a million seeds or fewer take over 30 s to start, or if any case takes over 2.5 GB.
"""

import argparse
import socket
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from benchmarks.timing import nightcrawl, timed

# The seeds, the hosts that they are spread over, and their scope.
CASES = {
    "5k-one-host": (5_000, 1, "host"),
    "50k-one-host": (50_000, 1, "host"),
    "50k-prefixes": (50_000, 1, "prefix"),
    "1m-one-host": (1_000_000, 1, "host"),
    "1m-hosts": (1_000_000, 1_000_000, "host"),
    "2m-prefixes": (2_000_000, 1, "prefix"),
    "2m-hosts": (2_000_000, 2_000_000, "host"),
}
_PAGES, _MOST_SECONDS, _MOST_BYTES = 40, 30, 2.5e9


class Site(BaseHTTPRequestHandler):
    first: tuple[float, float] | None = None  # the time and the CPU spent, at the first request

    def do_GET(self) -> None:
        Site.first = Site.first or (time.monotonic(), cpu_of_children())
        links = "".join(f'<a href="/page/{n}/more">{n}</a>' for n in range(20))
        body = f"<title>{self.path}</title><p>This is {self.path}.</p>{links}".encode()
        self.send_response(404 if self.path == "/robots.txt" else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    """It has all of 127.0.0.0/8 by binding the loopback device, which needs Linux."""

    request_queue_size = 256

    def server_bind(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        super().server_bind()


def cpu_of_children() -> float:
    seconds = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:2])
    return seconds


def seed(n: int, hosts: int, port: int) -> str:
    host = n % hosts
    return f"http://127.{1 + host // 62_500}.{host // 250 % 250}.{1 + host % 250}:{port}/page/{n}\n"


def measure(name: str, port: int, folder: Path) -> bool:
    count, hosts, scope = CASES[name]
    with (folder / "seeds.txt").open("w") as file:
        file.writelines(seed(n, hosts, port) for n in range(count))
    usual = "--store", folder / "store", "--max-pages", _PAGES, "--delay", 0, "--json"
    first = "--seeds", folder / "seeds.txt", "--max-depth", 0, "--scope", scope
    within = True
    for night, flags in (("given", first), ("remembered", ())):
        Site.first, began = None, time.monotonic()
        run = timed(nightcrawl("crawl", *flags, *usual), every=0.2)
        if not Site.first or run.outputs[0]["outcomes"].get("ok") != _PAGES:
            raise SystemExit(f"{name} did not fetch {_PAGES} pages: {run.outputs[0]}")
        start, cpu = Site.first[0] - began, Site.first[1]
        print(
            f"{name:13} {night:10} first request after {start:5.1f} s ({cpu:5.1f} s of CPU), "
            f"end after {run.seconds:5.1f} s ({run.cpu.total():5.1f}), {run.peak / 1e6:5.0f} MB",
            flush=True,
        )
        within &= run.peak < _MOST_BYTES and (count > 10**6 or start < _MOST_SECONDS)
    return within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    names, missed = parser.parse_args().cases or CASES, []
    if unknown := set(names) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    with Server(("", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                if not measure(name, server.server_port, Path(folder)):
                    missed.append(name)
        server.shutdown()
    if missed:
        raise SystemExit(f"Over the limits: {', '.join(missed)}")


if __name__ == "__main__":
    main()
