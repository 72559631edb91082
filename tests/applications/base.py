"""What the applications share: their content, and PHP's own web server."""

import json
import os
import random
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from pydoc_data.topics import topics

from tests.crawler import WORDS, wait_until
from tests.services import free_ports, running

# So that no application calls out.
PHP = [
    "php", "-d", "allow_url_fopen=0", "-d", "sendmail_path=/bin/true", "-d", "opcache.enable_cli=1",
    "-d", "disable_functions=curl_exec,curl_multi_exec,fsockopen,stream_socket_client",
]  # fmt: skip
PASSWORD = "a-robot-may-read-9"
LONG_AGO = 1_700_000_000  # when the seeded pages were written
TITLES = [f"{a.capitalize()} {b}" for a in WORDS[:10] for b in WORDS[10:15]]
_PARAGRAPHS = list(
    dict.fromkeys(
        " ".join(re.sub(r"[^A-Za-z0-9,.;\s]", "", paragraph).split())
        for _, topic in sorted(topics.items())
        for paragraph in topic.split("\n\n")
        if len(paragraph) > 180 and paragraph[0].isalpha()
    )
)


def paragraphs(title):
    """Three from Python's language reference, which no other title has."""
    first = 3 * TITLES.index(title)
    return _PARAGRAPHS[first : first + 3]


def neighbours(title, titles):
    return random.Random(title).sample([other for other in titles if other != title], 3)


def call(*command, text=None, **variables):
    done = subprocess.run(
        list(map(str, command)),
        input=text,
        text=True,
        capture_output=True,
        env=os.environ | variables,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def php_literal(value):
    return "json_decode(<<<'JSON'\n" + json.dumps(value) + "\nJSON, true)"


class Application(ExitStack):
    """Served while it is entered. `pages` gives the URL of each real page, by its title."""

    root = Path()  # where Debian installs it
    programs = ("php",)
    titles = TITLES

    def __init__(self, folder):
        super().__init__()
        self.folder, [self.port] = folder, free_ports(1)
        self.origin = f"http://127.0.0.1:{self.port}"
        self.seed, self.pages = f"{self.origin}/", {}
        self._log = folder / "requests"

    @classmethod
    def is_installed(cls):
        return cls.root.is_dir() and all(map(shutil.which, cls.programs))

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self._log.touch()
        try:
            self.install()
        except BaseException:
            self.close()
            raise
        return self

    def serve(self, documents, routing="return false;", **variables):
        router = self.folder / "router.php"
        router.write_text(
            f"<?php error_log($_SERVER['REQUEST_URI'] . PHP_EOL, 3, '{self._log}');"
            f"$path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH); {routing}"
        )
        command = [*PHP, "-S", f"127.0.0.1:{self.port}", "-t", documents, router]
        self.enter_context(running(command, self.folder / "php", **variables))
        wait_until(self._listens, 30)

    def take_requests(self):
        """The paths asked for since the last call."""
        paths = self._log.read_text().splitlines()
        self._log.write_text("")
        return paths

    def _listens(self):
        with closing(socket.socket()) as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
