"""Find the browser that this machine has."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from nightcrawl.storage.errors import InputError

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome")


def find_chromium() -> str:
    if not find_spec("playwright"):
        raise InputError("Rendering needs Playwright. In a clone, run: pip install '.[render]'")
    downloads = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or "~/.cache/ms-playwright")
    downloaded = sorted(downloads.expanduser().glob("chromium-*/chrome-linux*/chrome"))
    for program in filter(None, (*map(shutil.which, _PROGRAMS), *downloaded[-1:])):
        return str(program)
    raise InputError(
        "Rendering needs Chromium or Chrome, and there is none on PATH. Install one, such as "
        "with `apt install chromium` or `playwright install chromium`."
    )
