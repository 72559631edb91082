"""nightcrawl mcp"""

import argparse
from importlib.util import find_spec

from nightcrawl import InputError
from nightcrawl.cli import existing_store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An agent's client starts this command, and talks on its standard input."


def run(args: argparse.Namespace) -> None:
    if not find_spec("mcp"):
        raise InputError("This needs the MCP SDK. In a clone, run: pip install '.[mcp]'")
    from nightcrawl.mcp_server import serve

    serve(existing_store(args), args.config)
