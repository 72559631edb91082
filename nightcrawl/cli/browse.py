"""nightcrawl browse"""

import argparse
import os

from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import plain
from nightcrawl.flows.runtime.listening import (
    PASSWORD,
    bind_address,
    listen,
    listen_anywhere,
    local_url,
)

PORT = 4201


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", metavar="ADDRESS", help=f"default: 127.0.0.1; any but loopback needs {PASSWORD}")
    add("--port", type=int, metavar="N", help=f"default: {PORT}, or else a free one, as with 0")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.browse.server import browsing
    from nightcrawl.flows.runtime.signals import stop_on_signals

    store, password = existing_store(args), os.environ.get(PASSWORD)
    ip = bind_address(args.host, authenticated=bool(password), risk="read the whole store")
    listener = listen_anywhere(ip, PORT) if args.port is None else listen(ip, args.port)
    with stop_on_signals() as stop, browsing(store, args.config, listener, password, prepare=True):
        print(f"{plain(store.location)} is at {local_url(listener)}\nCtrl-C stops it.", flush=True)
        stop.wait()
