"""nightcrawl keys"""

import argparse
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from nightcrawl import InputError
from nightcrawl.explore.output.terminal import fields, plain
from nightcrawl.flows.settings.sources import unchecked

_KEY = "signing-key.pem"
_LIFETIME = timedelta(days=365)  # of the directory's signature


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--key", metavar="FILE", help=f"made unless it exists; default: signing_key, or ./{_KEY}")
    add("--agent", metavar="URL", help="the site that will publish it; default: signature_agent")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore.output.atomic import replacing
    from nightcrawl.tasks.web.http.settings import agent_origin
    from nightcrawl.tasks.web.http.signing import DIRECTORY_PATH, read_key

    path = Path(args.key or unchecked("signing_key", args.config) or _KEY).expanduser()
    agent = args.agent or unchecked("signature_agent", args.config)
    try:
        agent = agent and agent_origin(agent)
    except ValueError as error:
        raise InputError(f"The agent's URL is wrong: {error}.") from None
    is_new = _create(path)
    try:
        key = read_key(path)
    except ValueError as error:
        raise InputError(f"{path} is left as it is, but {error}, under another name.") from None
    with replacing(directory := Path(Path(DIRECTORY_PATH).name)) as temporary:
        temporary.write_bytes(key.directory())

    origin = agent or "https://YOUR-SITE"
    print(f"{'Made' if is_new else 'Kept'} the private key {plain(path)}. Never publish it.")
    print(f"Wrote ./{directory}, with its public half:\n\n{key.directory().decode()}\n")
    print(f"Serve that file at {origin}{DIRECTORY_PATH}, with these headers.")
    if agent:
        print(f"Run this again for new ones before {datetime.now(UTC) + _LIFETIME:%Y-%m-%d}.\n")
        print(
            fields((f"{n}:", value) for n, value in key.directory_headers(agent, _LIFETIME).items())
        )
    else:
        print("To have them printed, run this again with --agent and that site's URL.")
    print(f"\nThen, in nightcrawl.toml:\n\n  signing_key = '{plain(path.absolute())}'")
    print(f'  signature_agent = "{origin}"')


def _create(path: Path) -> bool:
    """Only its owner can read it. A file that exists is never replaced."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    pem = Ed25519PrivateKey.generate().private_bytes(
        Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()
    )
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return False
    with os.fdopen(descriptor, "wb") as file:
        file.write(pem)
    return True
