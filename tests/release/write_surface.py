"""Write surface.json. Use a Python that has the release installed:

RELEASE_VENV/bin/python tests/release/write_surface.py 0.2

The modules named here are those of release 0.2, and do not follow later renames.
The views' columns are in store.json.
"""

import argparse
import dataclasses
import inspect
import sys
import tempfile
from datetime import timedelta
from importlib import import_module
from typing import get_args

from harness import crawl_with_defaults, save

URL = "http://127.0.0.1:9/"  # parsed, and never requested
SAMPLES = {
    "general": {
        "scope": "prefix", "include": ["/docs/"], "exclude": ["/tag/"], "max_depth": 3,
        "blocklist": ["blocked.example", URL + "no/"], "max_pages": 500, "max_pages_per_host": 50,
        "max_time": "1h30m", "archive_types": ["image/*"], "schedule_gap": "12h",
        "traffic": "traffic.csv", "timeout": "45s", "contact": URL, "proxy": URL,
        "ca_bundle": ".", "max_html_size": "5MB", "max_other_size": "20MiB", "delay": 0.5,
        "max_robots_size": "1MiB", "extract_timeout": "10s", "ignore_text": [r"\d+ views"],
        "prefer": ["/docs/"], "min_revisit": "2d", "max_revisit": "4w", "timezone": "Europe/Paris",
        "nightly_max_time": "2h", "monitor_interval": "5m", "retention": "90d",
        "dask": "tcp://127.0.0.1:9", "shard": "1/2", "shard_batches": "batches",
        "shard_wait": "30s", "notify": ["json://127.0.0.1:9/"], "workers": 2, "reader_grace": "1h",
        "outage_grace": "3d", "max_memory": "8GB",
    },
    "site": {
        "seeds": [URL], "tags": ["news"], "scope": "host", "include": ["/docs/"],
        "exclude": ["/tag/"], "max_depth": 2, "requisites": True, "delay": "2s", "max_pages": 10,
        "min_revisit": "1d", "max_revisit": "7d", "since": "2026-01-01", "selector": "main",
        "headers": {"X-Team": "docs"}, "render": "never", "remove": ".advert",
        "fields": {"author": ".byline"}, "follow_only": ["/tag/"], "duplicate_similarity": 0.95,
    },
    "watch": {
        "name": "shop", "listing": URL + "shop", "listing_pattern": "/category/",
        "page_pattern": "?page={page}", "next_page": "a.next@href", "total": ".total",
        "item": "li.card", "link": "a@href", "detail_pattern": r"/item/(\d+)",
        "detail_url": "/item/{sku}", "listing_fields": {"price": ".price", "sold_out": ".badge?"},
        "detail_fields": {"quantity": "#state $.stock.left"}, "currency": "GBP",
        "decimal_separator": ",", "min_revisit": "1h", "max_revisit": "12h", "render": "never",
    },
    "rule": {"name": "new", "when": "kind = 'new'", "notify": ["json://127.0.0.1:9/"]},
}  # fmt: skip
# Settings that cannot be given with all the others, or that need an extra.
APART = {
    "general": {
        "kafka": {
            "servers": "127.0.0.1:9", "events_topic": "events", "changes_topic": "changes",
            "config": {"client.id": "crawler"},
        },
    },
    "site": {"login": {"url": URL + "login", "fields": {"user": "me"}}, "cookies": "cookies.txt"},
    "watch": {"item_url": [URL + "item/1"]},
}  # fmt: skip
ADHOC = {
    "seeds": [URL], "remember": True, "max_pages": 5, "max_time": "90s", "refresh": True,
    "scope": "prefix", "max_depth": 2, "include": ["/docs/"], "exclude": ["/tag/"], "delay": 0.5,
    "render": "never",
}  # fmt: skip
TABLES = ("site", "watch", "rule")


def command(name):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"nightcrawl.cli.{name}").configure(parser)
    parser.add_argument("--store")  # added to every command by the main parser
    parser.add_argument("--config")
    exclusive = [a for group in parser._mutually_exclusive_groups for a in group._group_actions]
    flags, positionals = {}, []
    for action in parser._actions:
        about = {"arity": 1 if action.nargs is None else action.nargs}
        about |= {"choices": list(action.choices)} if action.choices else {}
        about |= {"exclusive": True} if action in exclusive else {}
        flags |= dict.fromkeys(action.option_strings, about)
        positionals += [] if action.option_strings else [about]
    return {"flags": flags, "positionals": positionals}


def choices(schema):
    found = [value for one in schema.get("anyOf", [schema]) for value in one.get("enum", ())]
    return {"choices": found} if found else {}


def settings():
    general = import_module("nightcrawl.flows.settings.model").Settings
    models = {table: get_args(general.model_fields[table].annotation)[0] for table in TABLES}
    found = {}
    for table, model in ({"general": general} | models).items():
        properties, found[table] = model.model_json_schema()["properties"], {}
        for name, field in model.model_fields.items():
            if name in TABLES or name in APART.get(table, ()):
                continue
            default = field.default
            default = default.total_seconds() if isinstance(default, timedelta) else default
            sample = SAMPLES[table].get(name, default)
            assert sample is not None, f"{table}.{name} needs a sample"
            about = {"sample": sample} | choices(properties[name])
            found[table][name] = about | ({} if field.is_required() else {"default": default})
    return found


def flow(entrypoint):
    parameters = {
        name: {"sample": ADHOC[name]}
        | choices(about)
        | ({"default": about["default"]} if "default" in about else {})
        for name, about in entrypoint.parameters.properties.items()
    }
    return {"name": entrypoint.name, "parameters": parameters}


def parameters(function):
    return [
        [one.name, one.kind.name, repr(one.default)]
        for one in inspect.signature(function).parameters.values()
        if one.name != "on_indexing"  # not documented
    ]


def surface():
    with tempfile.TemporaryDirectory() as folder:
        summary, _ = crawl_with_defaults(folder, settings())
    public = ("nightcrawl", "nightcrawl.plugins", "nightcrawl.entrypoints")
    api, plugins, entrypoints = modules = [import_module(name) for name in public]
    return {
        "commands": {name: command(name) for name in import_module("nightcrawl.cli").COMMANDS},
        "settings": settings(),
        "settings_apart": APART,
        "functions": {
            name: parameters(function)
            for name in api.__all__
            if inspect.isfunction(function := getattr(api, name))
        },
        "result_fields": {
            "Hit": api.Hit._fields,
            "PassReport": [field.name for field in dataclasses.fields(api.PassReport)],
        },
        "entrypoints": {name: flow(getattr(entrypoints, name)) for name in entrypoints.__all__},
        "summary": {name: type(value).__name__ for name, value in summary.items()},
        "imports": {module.__name__: module.__all__ for module in modules},
        "plugin_fields": {
            kind.__name__: [field.name for field in dataclasses.fields(kind)]
            for kind in (plugins.Capture, plugins.Content)
        },
        "qualities": {quality.name: quality.value for quality in plugins.Quality},
    }


if __name__ == "__main__":
    save(sys.argv[1], "surface.json", surface())
