"""Debian's documentation behind nginx, against what wget reaches."""

import json
import shutil
import socket
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from tests.crawler import Crawler, run_command, wait_until
from tests.outside import need

SITES = {"127.0.0.11": "postgresql-doc-15", "127.0.0.12": "python3.11"}
CONFIG = """
daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
    types {{ text/html html; text/plain txt; text/css css; image/svg+xml svg; }}
    default_type application/octet-stream;
    log_format brief 'http://$http_host$request_uri $status $body_bytes_sent';
    access_log {folder}/access.log brief;
    {servers}
}}
"""


@pytest.fixture
def seeds(tmp_path):
    roots = {host: Path("/usr/share/doc", name, "html") for host, name in SITES.items()}
    need(all(map(Path.is_dir, roots.values())), "postgresql-doc-15 and python3.11-doc")
    need(shutil.which("nginx") and shutil.which("wget"), "nginx and wget")
    with socket.create_server(("127.0.0.11", 0)) as probe:
        port = probe.getsockname()[1]
    servers = "".join(f"server {{ listen {h}:{port}; root {root}; }}" for h, root in roots.items())
    (tmp_path / "nginx.conf").write_text(CONFIG.format(folder=tmp_path, servers=servers))

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.12", port)):
            return True

    with subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            wait_until(listening)
            yield [f"http://{host}:{port}/index.html" for host in SITES]
        finally:
            nginx.kill()


@pytest.mark.slow
def test_every_page_is_fetched_once_and_a_refresh_transfers_no_body(seeds, tmp_path):
    def requests():
        log = tmp_path / "access.log"
        lines = [line.split() for line in log.read_text().splitlines()]
        log.write_text("")
        return lines

    def crawl(*flags):
        args = "crawl", *seeds, "--delay", 0, "--json", *flags
        result = run_command(*args, cwd=tmp_path, timeout=600)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    subprocess.run(["wget", "-q", "-r", "-l", "inf", "--no-proxy", "-P", tmp_path / "wget", *seeds])
    reached = {url for url, status, _ in requests() if status == "200" and url.endswith(".html")}

    crawl()
    first = Counter(url for url, _, _ in requests())
    pages = set(Crawler(tmp_path / "crawl").column("SELECT url FROM pages"))
    assert len(reached) > 1500 and reached <= pages
    assert set(first.values()) == {1}

    assert crawl()["requests"] == 0 and requests() == []

    refresh = crawl("--refresh")
    again = {url: (status, size) for url, status, size in requests()}
    assert {again[url] for url in pages} == {("304", "0")}
    print(f"wget {len(reached)}, pages {len(pages)}, requests {first.total()}, refresh {refresh}")
