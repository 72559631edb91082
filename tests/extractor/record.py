"""Record what the extractor gives for the corpus, and which libraries it uses.

    python -m tests.extractor.record

If the output differs from the last record, this raises the version in tasks/extract/extractor.json,
so that stores read their pages again. Commit that file and outputs.json together. After a change
that the corpus does not show, add a sample that shows it.
"""

import ast
import hashlib
import json
import sys
from dataclasses import replace
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

from nightcrawl.tasks.extract import parser
from nightcrawl.tasks.extract.config import ExtractorConfig
from nightcrawl.tasks.extract.extractor import DECLARATION, with_requirements
from nightcrawl.tasks.extract.fields import read_fields
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.web import handlers
from tests.extractor.corpus import FIELDS, IGNORE_TEXT, captures

ROOT = Path(__file__).parents[2]
OUTPUTS = Path(__file__).with_name("outputs.json")
REMEDY = "Run `python -m tests.extractor.record`, and commit the files that it writes."

# trafilatura requires these, for dates and encodings. A test holds that parsers never call them.
NEVER_CALLED = {"htmldate", "dateparser", "charset-normalizer"}
# A library that the extractor imports or requires is taken to shape text, unless it is named here.
SHAPE_NO_TEXT = {
    *NEVER_CALLED,
    # They fetch, store or decompress bytes, which are the same whatever the version.
    *("botocore", "brotli", "certifi", "duckdb", "filelock", "fsspec", "greenlet", "psutil"),
    *("pyarrow", "requests", "urllib3", "warcio", "zlib-ng", "zstandard"),
    # Fixed hash functions, validation of settings, type annotations, and bindings to C.
    *("xxhash", "simhash", "pydantic", "pydantic-core", "typing-extensions", "cffi"),
    # Released every few weeks, for data that no column uses: registrable domains and time zones.
    *("publicsuffixlist", "pytz", "tzdata"),
    # Required by readers of Office files, in order to write files and pictures.
    *("et-xmlfile", "pillow", "xlsxwriter"),
}


def outputs():
    """A digest of each column of each capture, and of each file of learned weights."""
    found, reading = {}, ExtractorConfig(ignore_text=IGNORE_TEXT)
    for name, capture in captures():
        content = read(capture)
        columns = parser.columns(content, reading) | {"fields": read_fields(capture, FIELDS)}
        if columns["blocks"]:
            stripped = read(replace(capture, boilerplate=columns["blocks"][::2]))
            columns["under_template"] = stripped.text, stripped.dropped
        del columns["reading"]
        found[name] = " ".join(
            f"{column}:{digest(json.dumps(value, default=str).encode())}"
            for column, value in sorted(columns.items())
            if value is not None
        )
    for path in sorted((ROOT / "tasks/extract").rglob("*.npz")):
        found[path.name] = f"weights:{digest(path.read_bytes())}"
    return found


def digest(data):
    return hashlib.sha256(data).hexdigest()[:8]


def differences(before, now):
    """By capture, the columns that differ."""
    found = {}
    for name in sorted(before.keys() | now.keys()):
        if differing := set(before.get(name, "").split()) ^ set(now.get(name, "").split()):
            found[name] = sorted({column.partition(":")[0] for column in differing})
    return found


def libraries():
    """Those that a parser may import, at once or later, with all that they require."""
    start = [parser.__name__, *(name.partition(":")[0] for name in handlers._BUILT_IN.values())]
    providers = packages_distributions()
    names = (name for module in imports(start, ROOT) for name in providers.get(module, [module]))
    return sorted(with_requirements(names, SHAPE_NO_TEXT))


def imports(modules, root):
    """The third-party packages that `modules` import, directly or through others under `root`."""
    seen, found, modules = set(), set(), list(modules)
    while modules:
        if (module := modules.pop()) in seen:
            continue
        seen.add(module)
        top, stem = module.partition(".")[0], root / module.replace(".", "/")
        if top != "nightcrawl":
            found.add(top)
            continue
        for path in filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"]):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    modules += (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    package = ".".join(path.parent.relative_to(root).parts)
                    source = resolve_name("." * node.level + (node.module or ""), package)
                    modules += [source, *(f"{source}.{alias.name}" for alias in node.names)]
    return found - sys.stdlib_module_names


def record(declaration=DECLARATION, recorded=OUTPUTS):
    declared, before = json.loads(declaration.read_bytes()), json.loads(recorded.read_bytes())
    now, used = outputs(), libraries()
    changed = differences(before["outputs"], now)
    version = max(declared["version"], before["version"] + bool(changed))
    for name, columns in changed.items():
        print(f"{name}: {', '.join(columns)}")
    for name in sorted(set(used) ^ set(declared["libraries"])):
        print(f"{name} is {'now' if name in used else 'no longer'} taken to shape text.")
    print(f"The extractor's version was {before['version']}, and is {version}.")
    for path, data in (declaration, {"libraries": used}), (recorded, {"outputs": now}):
        path.write_text(json.dumps({"version": version} | data, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record()
