"""The command line. Each command is a module here with `configure(parser)` and `run(args)`.

Only the module of the command in hand is imported, and it imports heavy libraries only in `run`.
"""

import argparse
import atexit
import difflib
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from keyword import iskeyword
from typing import TYPE_CHECKING

from nightcrawl.api.reading import existing

if TYPE_CHECKING:
    from nightcrawl.storage.store import Store

COMMANDS = {
    "demo": "crawl a bundled local site over several simulated nights",
    "crawl": "crawl the given URLs, or whatever is due",
    "status": "summarise the store",
    "sql": "query the store, or open a prompt",
    "why": "tell a URL's story, and what stopped it",
    "show": "print a page's text or its archived response",
    "diff": "compare a page, or every page, at two times, word by word",
    "search": "rank pages by their words",
    "similar": "list the pages nearest to one",
    "browse": "search and read the store in a web browser",
    "mcp": "let an agent search and read the store, over the Model Context Protocol",
    "report": "write a one-page HTML report",
    "export": "write documents or archives to a file",
    "import": "add the captures in other tools' WARC or WACZ files",
    "init": "write a nightcrawl.toml",
    "keys": "make a key that signs requests, and the directory to publish (Web Bot Auth)",
    "serve": "run Prefect with the nightly, ad-hoc and other deployments",
    "seeds": "list, pause, resume or remove seeds",
    "monitor": "make one pass of every watch",
    "reprocess": "extract text again from the archive, with no network",
    "compact": "merge small files and remove superseded ones",
    "verify": "check the store's files against each other",
    "repair": "rebuild what verify finds missing or damaged",
    "purge": "erase a URL or a site",
}
AT_HELP = "as it stood then: a day such as 2026-03-01 (UTC), a time, or a run_id"


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0: it finished. 1: it could not. 2: bad usage or input."""
    # Nothing here multiplies large matrices, and idle BLAS threads spin as numpy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own hoards memory
    if argv is None:  # run as a program: most objects live until exit, so collect less often
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    from nightcrawl.explore.output.terminal import complain
    from nightcrawl.storage.errors import InputError, NightcrawlError, store_errors

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = _parse(list(sys.argv[1:] if argv is None else argv))
    try:
        with store_errors():
            code: int = args.run(args) or 0
            sys.stdout.flush()
        return code
    except NightcrawlError as error:
        complain(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        complain("Interrupted.")
        return 1
    except BrokenPipeError:  # the reader, such as head, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def existing_store(args: argparse.Namespace) -> "Store":
    return existing(args.store, args.config)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="nightcrawl",
        description="An incremental, polite web crawler. New here? Try `nightcrawl demo`.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND", title="commands")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(f"{__name__}.{name}{'_' * iskeyword(name)}")
            module.configure(command)
            command.add_argument("--store", help="the store's folder or URL (default: ./crawl)")
            command.add_argument("--config", metavar="FILE", help="default: ./nightcrawl.toml")
            command.set_defaults(run=module.run)
            # This lets flags stand between URLs. But it ignores `--`, which allows words with a
            # dash.
            if "--" not in argv:
                return command.parse_intermixed_args(argv[1:])
    if argv and not argv[0].startswith("-") and argv[0] not in COMMANDS:
        nearest = difflib.get_close_matches(argv[0], COMMANDS, 1)
        guess = nearest[0] if nearest else f"crawl {argv[0]}" if "." in argv[0] else "--help"
        parser.error(f"{argv[0]!r} is not a command. Try `nightcrawl {guess}`.")
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print(f"nightcrawl {version('nightcrawl')}")
        parser.exit()
    if "run" not in args:
        parser.print_help(sys.stderr)
        parser.exit(2)
    return args
