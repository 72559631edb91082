"""What tests need from outside the repository: programs, optional packages and public data."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


def need(found, what):
    """Skip a test whose outside program or package is missing. In CI it must be there."""
    if not found:
        if os.environ.get("CI"):
            pytest.fail(f"needs {what}")
        pytest.skip(f"needs {what}", allow_module_level=True)
    return found


def shared_data(name: str) -> Path:
    """A file or folder of the public data that is kept beside the clone."""
    path, what = SHARED / "data" / name, f"the public data ../shared/data/{name}"
    if not SHARED.exists():
        pytest.skip(f"needs {what}", allow_module_level=True)
    need(path.exists(), what)
    return path
