import os

import pytest


def need(found, what):
    """Skip a test whose outside program is missing. In CI it must be there."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found
