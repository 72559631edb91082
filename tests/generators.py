"""Build the sources in documentation_sites/ with MkDocs, Sphinx or VitePress."""

import shutil
import subprocess
from pathlib import Path

from tests.outside import need

SOURCES = Path(__file__).parent / "documentation_sites"
TOOLS = Path(__file__).parents[1] / ".ci/tools"
THEMES = ["alabaster", "furo", "pydata_sphinx_theme", "sphinx_rtd_theme"]


def build(name: str, source: Path, site: Path) -> None:
    shutil.copytree(SOURCES / ("sphinx" if name in THEMES else name), source, dirs_exist_ok=True)
    if name == "vitepress":
        modules = TOOLS / "vitepress/node_modules"
        need(modules.exists() and shutil.which("node"), "node and .ci/tools/vitepress")
        (source / "node_modules").symlink_to(modules)
        command = [modules / ".bin/vitepress", "build", "--outDir", site]
    elif name == "mkdocs":
        command = [TOOLS / "docs/bin/mkdocs", "build", "--no-directory-urls", "-d", site]
    else:
        command = [TOOLS / "docs/bin/sphinx-build", "-D", f"html_theme={name}", ".", site]
    need(command[0].exists(), ".ci/tools/docs")
    subprocess.run(command, cwd=source, check=True, timeout=600)
