"""`flows`, `tasks` and `storage` are common names, and the user's folder may hold its own."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_ROOT = Path(__file__).parents[1]
_NAMES = ("flows", "tasks", "storage")


def claim_names() -> None:
    """For a process that is nightcrawl's own: bind the names to its packages for good."""
    sys.path.insert(0, str(_ROOT))
    try:
        for name in _NAMES:
            importlib.import_module(name)
    finally:
        sys.path.remove(str(_ROOT))


@contextmanager
def own_packages() -> Iterator[None]:
    """For a process that is the user's: borrow the names for a block, then give them back."""
    taken = {name for name in _NAMES if not _is_ours(name)}
    theirs = _unload(taken)
    try:
        claim_names()
        yield
    finally:
        _unload(taken)
        sys.modules.update(theirs)


def _is_ours(name: str) -> bool:
    module = sys.modules.get(name)
    spec = module.__spec__ if module else importlib.util.find_spec(name)
    return spec is not None and Path(spec.origin or "").parent == _ROOT / name


def _unload(names: set[str]) -> dict[str, ModuleType]:
    return {key: sys.modules.pop(key) for key in list(sys.modules) if key.split(".")[0] in names}
