"""pyproject.toml declares what the source imports, and nothing else."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
OPTIONAL = [
    text for name in EXTRAS.keys() - {"test", "bench", "dev", "examples"} for text in EXTRAS[name]
]
REQUIRED = [Requirement(text) for text in PROJECT["dependencies"] + OPTIONAL]
IMPORTED_FOR_US = {"pytz"}  # by DuckDB


def imported_modules():
    for folder in "nightcrawl", "flows", "tasks", "storage":
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module


def test_what_is_imported_is_what_is_declared():
    modules = {name.partition(".")[0] for name in imported_modules()}
    providers = packages_distributions()
    imported = {
        canonicalize_name(providers.get(module, [module])[0])
        for module in modules - sys.stdlib_module_names - {"nightcrawl"}
    }
    assert imported | IMPORTED_FOR_US == {canonicalize_name(r.name) for r in REQUIRED}


def test_every_dependency_has_a_lower_bound():
    assert [r.name for r in REQUIRED if ">=" not in str(r.specifier)] == []
