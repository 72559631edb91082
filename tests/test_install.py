"""An installed copy runs the demo from a folder that knows nothing of the source."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.outside import need

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_a_wheel_and_a_git_url_both_run_the_demo(tmp_path):
    need((ROOT / ".git").exists(), "a git checkout")

    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1800)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run(sys.executable, "-m", "venv", "env")
    pip, command = tmp_path / "env/bin/pip", tmp_path / "env/bin/nightcrawl"
    run(pip, "wheel", "--no-deps", "-w", "dist", ROOT)
    for source in (*tmp_path.glob("dist/*.whl"), f"git+{ROOT.as_uri()}"):
        run(pip, "install", "-c", ROOT / "constraints.txt", source)
        assert "changed" in run(command, "demo")
        query = "SELECT count(*) > 30 AS many FROM documents"
        assert "true" in run(
            command, "sql", "--store", "nightcrawl-demo", "--format", "json", query
        )
        run(command, "report", "--store", "nightcrawl-demo")
        run(pip, "uninstall", "-y", "nightcrawl")
