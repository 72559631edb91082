"""What tests need from outside the repository: programs, optional packages and public data."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


def need(found, what):
    """Skip a test whose outside program, package or data is missing. In CI it must be there."""
    if not found:
        if os.environ.get("CI"):
            pytest.fail(f"needs {what}")
        pytest.skip(f"needs {what}", allow_module_level=True)
    return found


def shared_data(name: str) -> Path:
    """A file or folder of the public data that is kept beside the clone."""
    path = SHARED / "data" / name
    need(path.exists(), f"the public data ../shared/data/{name}; see docs/benchmarks.md")
    return path
