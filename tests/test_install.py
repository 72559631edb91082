"""Each way to install gives one package, which works beside a project's own flows/ and tasks/."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.crawler import article
from tests.outside import need

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
OWN = ("flows", "tasks")
IMPORTS = """
import importlib.util, os
import nightcrawl.entrypoints, flows, tasks
assert (flows.OWNER, tasks.OWNER) == ("the user", "the user")
assert nightcrawl.entrypoints.nightly.name
assert not any(map(importlib.util.find_spec, ("storage", "benchmarks")))
print(os.path.dirname(nightcrawl.__file__))
"""


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def files_of(package):
    return {
        Path(folder, name).relative_to(package)
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
        if "__pycache__" not in folder
    }


def install(way, folder):
    """A new environment with nightcrawl alone, which borrows its dependencies from this one."""
    uv = need(shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv"), "uv")
    if way == "git":
        need((ROOT / ".git").exists(), "a git checkout")
        source = [f"git+{ROOT.as_uri()}"]
    elif way == "editable":
        source = ["-e", ROOT]
    else:
        run(uv, "build", f"--{way}", "-o", "dist", ROOT, cwd=folder)
        source = [*folder.glob("dist/nightcrawl-*")]  # uv builds a wheel from an sdist
    run(uv, "venv", "-p", sys.executable, "env", cwd=folder)
    (packages,) = folder.glob("env/lib/*/site-packages")
    before = set(packages.iterdir())
    run(uv, "pip", "install", "-p", "env", "--no-deps", *source, cwd=folder)
    added = set(packages.iterdir()) - before
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "env/bin", {path.name for path in added if not path.suffix} - {"__pycache__"}


@pytest.fixture
def project(tmp_path):
    for name in OWN:
        (tmp_path / "project" / name).mkdir(parents=True)
        (tmp_path / "project" / name / "__init__.py").write_text('OWNER = "the user"')
    return tmp_path / "project"


@pytest.mark.parametrize("way", ["wheel", "sdist", "editable", "git"])
def test_an_install_crawls_from_a_project_of_the_users(way, project, site, tmp_path):
    programs, top_level = install(way, tmp_path)
    site.routes["/"] = article("Home", "/next")
    site.routes["/next"] = article("Next")

    package = Path(run(programs / "python", "-c", IMPORTS, cwd=project))
    run(programs / "nightcrawl", "crawl", site.url("/"), "--delay", "0", cwd=project)
    query = "SELECT title FROM documents ORDER BY 1"
    titles = run(programs / "nightcrawl", "sql", "--format", "csv", query, cwd=project)

    assert titles.split() == ["title", "Home", "Next"]
    assert top_level == (set() if way == "editable" else {"nightcrawl"})
    assert package.resolve().is_relative_to(ROOT if way == "editable" else tmp_path)
    assert files_of(package) == files_of(ROOT / "nightcrawl")


def test_a_wheel_runs_the_demo(project, tmp_path):
    command = install("wheel", tmp_path)[0] / "nightcrawl"

    assert "changed" in run(command, "demo", cwd=project)
    run(command, "report", "--store", "nightcrawl-demo", cwd=project)
