"""The site that the pinned stores were crawled from, and nightcrawl as its users reach it.

Each release has a folder here: 0.1 is commit e6f4417 (store format 1), and 0.2 is commit 87365d8
(store format 2).
"""

import json
import os
import random
import subprocess
import sys
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nightcrawl

HERE = Path(__file__).parent
# By release: the address of the site, which is part of every stored URL.
ADDRESSES = {"0.1": ("127.83.41.17", 18417), "0.2": ("127.83.41.17", 18418)}
ORIGINS = {release: f"http://{host}:{port}" for release, (host, port) in ADDRESSES.items()}
RELEASES = tuple(ADDRESSES)
TEXT_COLUMNS = ("--columns", "url,title,text")
CONFIG = """\
allow_private = true
delay = 0
workers = 1

[[site]]
seeds = ["{origin}/"]
tags = ["harbour"]

[[watch]]
name = "chandlery"
listing = "{origin}/shop"
currency = "GBP"

[[rule]]
name = "price drop"
when = "change_percent <= -10"
"""
_WORDS = (
    "the harbour tide boat rope sail wind and morning keeper light of stone pier gull water net "
    "fisher crew with anchor chart north weather calm storm in evening lamp shore island ferry"
)


def run(folder, *args, code=0, env=None):
    """Run a command in `folder`, and check its exit code."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(("NIGHTCRAWL_", "PREFECT_")) or name.lower().endswith("_proxy"))
    }
    own = {
        "PREFECT_HOME": str(Path(folder, "prefect")),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "DO_NOT_TRACK": "1",
        "NO_COLOR": "1",
    }
    done = subprocess.run(
        [sys.executable, "-m", "nightcrawl", *args],
        cwd=folder,
        env=inherited | own | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )
    assert done.returncode == code, f"{args}\n{done.stdout}\n{done.stderr}"
    return done


def export(folder, *args):
    rows = map(json.loads, run(folder, "export", *args).stdout.splitlines())
    return sorted(rows, key=lambda row: row["page_id"])


def rows_of(store, columns):
    """Each view's rows, as JSON values in a set order. `columns` names them by view."""
    found = {}
    with nightcrawl.connect(store) as con:
        for view, names in columns.items():
            listed = ", ".join(f'"{name}"' for name in names)
            rows = con.sql(f"SELECT {listed} FROM {view}").fetchall()
            texts = sorted(json.dumps(row, default=str) for row in rows)
            found[view] = [dict(zip(names, json.loads(text), strict=True)) for text in texts]
    return found


def columns_of(con, view):
    return {name: kind for name, kind, *_ in con.sql(f"DESCRIBE {view}").fetchall()}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{name}" = {toml(one)}' for name, one in value.items()) + "}"
    return json.dumps(value)


def write_config(folder, tables):
    lines = []
    for table, settings in tables.items():
        lines += [] if table == "general" else [f"[[{table}]]"]
        lines += [f"{name} = {toml(value)}" for name, value in settings.items()]
    Path(folder, "nightcrawl.toml").write_text("\n".join(lines))


def snapshot(release, name):
    return json.loads((HERE / release / name).read_text(encoding="utf-8"))


def save(release, name, value):
    (HERE / release / name).write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def pages(night):
    """Each night, the news is rewritten and the rope is cheaper."""
    prices = {"rope": f"{50 - 10 * night}.00", "lamp": "25.00", "chart": "12.50"}
    links = "".join(f'<a href="/{name}">{name}</a> ' for name in ("news", "tides", "tides-copy"))
    cards = "".join(
        f'<li><a href="/item/{sku}">{sku}</a> <b>£{price}</b></li>' for sku, price in prices.items()
    )
    return {
        "/robots.txt": "User-agent: *\nDisallow: /private\n",
        "/": _article("Harbour", "home", f'{links}<a href="/private">private</a>'),
        "/news": _article("News", f"news {night}"),
        "/tides": _article("Tides", "tides"),
        "/tides-copy": _article("Tides", "tides", "<p>Printed copy.</p>"),
        "/shop": f"<body><main><p>3 products</p><ul>{cards}</ul></main>",
        **{f"/item/{sku}": _item(sku, price) for sku, price in prices.items()},
    }


def _article(title, seed, more=""):
    words, pick = _WORDS.split(), random.Random(seed).random  # random() is stable across versions
    sentences = (" ".join(words[int(pick() * len(words))] for _ in range(40)) for _ in range(3))
    text = "".join(f"<p>{sentence.capitalize()}.</p>" for sentence in sentences)
    return f"<html lang=en><title>{title}</title><article><h1>{title}</h1>{text}{more}</article>"


def _item(sku, price):
    offer = {"price": price, "priceCurrency": "GBP", "availability": "https://schema.org/InStock"}
    data = json.dumps({"@type": "Product", "sku": sku, "name": sku, "offers": offer})
    return f'<script type="application/ld+json">{data}</script><h1>{sku}</h1><p>Made to last.</p>'


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = pages(self.server.night).get(self.path)
        body = (page or "Not found").encode()
        etag = f'"{zlib.crc32(body):08x}"'
        status = 404 if page is None else 304 if self.headers["If-None-Match"] == etag else 200
        self.server.answers[self.path] = status
        self.send_response_only(status)
        self.send_header("ETag", etag)
        if status != 304:
            kind = "plain" if self.path.endswith(".txt") else "html"
            self.send_header("Content-Type", f"text/{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if status != 304:
            self.wfile.write(body)


@contextmanager
def serving(night, address):
    """A server whose `answers` hold the last status that each path was given."""
    with ThreadingHTTPServer(address, _Handler) as server:
        server.night, server.answers = night, {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def crawl_with_defaults(folder, settings):
    """Crawl one page with every default spelled out.

    Gives the summary, and the names of the settings that the run recorded, by table.
    """
    tables = {
        table: {name: one["default"] for name, one in own.items() if one.get("default") is not None}
        for table, own in settings.items()
    }
    with serving(1, ("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.server_port}/news"
        tables["site"] |= {"seeds": [url]}
        tables["watch"] |= {"name": "shop", "listing": url}
        tables["rule"] |= {"name": "none", "when": "false"}
        write_config(folder, tables)
        summary = json.loads(run(folder, "crawl", "--allow-private", "--json").stdout)
    with nightcrawl.connect(Path(folder, "crawl")) as con:
        general = json.loads(con.sql("SELECT settings FROM runs").fetchall()[0][0])
    recorded = {table: set(general.pop(table)[0]) for table in ("site", "watch", "rule")}
    return summary, recorded | {"general": set(general)}
