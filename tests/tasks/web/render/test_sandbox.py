"""A crawl by a user other than root, for whom Chromium keeps its sandbox."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import nightcrawl
from tests.crawler import COMMAND, prose
from tests.mockserver import Server
from tests.outside import need
from tests.tasks.web.render.pages import app, cors

pytestmark = pytest.mark.slow
NOBODY = 65534
# It may still read every file, since Python may be installed in root's home.
AS_NOBODY = [
    *("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"),
    *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
]


def renderers_of(pid):
    """For each: whether it is root's, and whether it has a PID namespace of its own."""
    found = set()
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error, OSError):
            if "--type=renderer" in " ".join(child.cmdline()):
                status = Path(f"/proc/{child.pid}/status").read_text()
                pids = status.partition("NSpid:")[2].partition("\n")[0].split()
                found.add((child.uids().effective == 0, len(pids) > 1))
    return found


def test_a_page_is_rendered_in_chromiums_sandbox(prefect, site):
    need(shutil.which("chromium"), "chromium")
    user = [] if os.geteuid() else AS_NOBODY
    need(not subprocess.run([*user, "unshare", "--user", "true"]).returncode, "user namespaces")
    seen = set()

    def text(request):
        seen.update(renderers_of(process.pid))
        return cors(prose("sandboxed"))

    with Server() as api, tempfile.TemporaryDirectory() as home:
        api.routes["/text"] = text
        site.routes["/"] = app(f"show(text(post('{api.url('/text')}', {{}})))")
        if user:
            os.chown(home, NOBODY, NOBODY)
        options = ["--render", "always", "--delay", "0", "--allow-private", "--store", "store"]
        own = {"HOME": home, "TMPDIR": home, "PREFECT_HOME": f"{home}/prefect"}
        command = [*user, *COMMAND, "crawl", site.url("/"), *options]
        with subprocess.Popen(command, cwd=home, env=os.environ | own) as process:
            assert process.wait(240) == 0
        with nightcrawl.connect(f"{home}/store") as con:
            assert con.sql("SELECT text FROM documents").fetchall() == [(prose("sandboxed"),)]
    assert seen == {(False, True)}
