"""Write folded.tar.xz: a store of format 2, in which release 0.2 (87365d8) took two captures of a
page for one version, and then reprocessed it. Use a Python that has that release installed:

RELEASE_VENV/bin/python tests/release/write_folded.py
"""

import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness import HERE, run

PAGE = "<title>{}</title><main><h{level}>Tides</h{level}><p>High water is at {}.</p></main>"
NIGHTS = {
    "/folded": [("Old", "noon", 2), ("New", "noon", 3), ("New", "noon", 3)],
    "/edited": [("Old", "noon", 2), ("New", "noon", 3), ("Last", "one", 4)],
    "/same": [("Old", "noon", 2)] * 3,
}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        body = ""
        if nights := NIGHTS.get(self.path):
            title, hour, level = nights[self.server.night]
            body = (
                f"{PAGE.format(title, hour, level=level)}<p>{self.path}<!--{self.server.night}-->"
            )
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, HTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        folder, urls = Path(name), [f"http://127.0.0.1:{server.server_port}{p}" for p in NIGHTS]
        for night in range(3):
            server.night = night
            run(folder, "crawl", *urls, "--refresh", "--delay", "0", "--store", "crawl")
        run(folder, "reprocess", "--store", "crawl")
        with tarfile.open(HERE / "0.2/folded.tar.xz", "w:xz") as archive:
            for path in filter(Path.is_file, sorted((folder / "crawl").glob("*/**/*"))):
                archive.add(path, path.relative_to(folder / "crawl"))
