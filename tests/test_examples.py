"""The examples, run as their users would run them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.crawler import article
from tests.mockserver import Page
from tests.outside import need

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
MODEL = ROOT / ".ci/tools/model"


def guide(oven):
    return Page(
        "<title>Guide</title><main><h1>Guide</h1><p>Two crafts of the harbour town.</p>"
        "<h2 id=sail>Sailing</h2><p>Reef the mainsail before the wind gets up.</p>"
        f"<h2 id=bake>Baking</h2><p>Prove the dough, then bake the loaf at {oven}.</p></main>"
    )


def test_the_vector_store_follows_edits_and_deletions(site, tmp_path):
    need(MODEL.exists(), "the model that .ci/run downloads")
    import lancedb

    def sync():
        command = [sys.executable, ROOT / "examples/vector_sync.py", site.url("/"), "making bread"]
        given = {
            "MODEL": str(MODEL),
            "REFRESH": "1",
            "NIGHTCRAWL_DELAY": "0",
            "HF_HUB_OFFLINE": "1",
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO",
            "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
        }
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | given,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stderr
        assert "Beginning subflow run" in done.stderr
        return done.stdout.splitlines()

    site.routes = {
        "/": article("home", "/guide", "/old", text="Welcome to the town."),
        "/guide": guide(200),
        "/old": article("old", text="The ferry no longer runs."),
    }
    assert sync()[:2] == ["Embedded 5 chunks, and deleted 0.", site.url("/guide#bake")]
    site.routes |= {"/guide": guide(230), "/old": Page(status=410)}
    assert sync()[0] == "Embedded 1 chunks, and deleted 2."
    texts = (
        lancedb.connect(tmp_path / "vectors").open_table("chunks").to_arrow()["text"].to_pylist()
    )
    assert (len(texts), sum("230" in text for text in texts)) == (4, 1)


def test_the_notebook_runs_in_a_jupyter_kernel(site, tmp_path):
    from jupyter_client.manager import start_new_kernel

    site.routes = {"/": article("home", "/a"), "/a": article("a")}
    given = os.environ | {"SITE": site.url("/"), "NIGHTCRAWL_DELAY": "0"}
    kernel, client = start_new_kernel(cwd=tmp_path, env=given)
    shown = []
    try:
        for cell in (ROOT / "examples/notebook.py").read_text().split("# %%")[1:]:
            reply = client.execute_interactive(f"#{cell}", timeout=120, output_hook=shown.append)
            assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    printed = "".join(message["content"].get("text", "") for message in shown)
    assert "2 requests, 2 new pages" in printed
    assert "No page was due" in printed
    assert (tmp_path / "lengths.png").read_bytes().startswith(b"\x89PNG")
