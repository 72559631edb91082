"""`nightcrawl browse` in this process, and a client that parses its pages."""

from contextlib import contextmanager
from ipaddress import ip_address

import httpx
import lxml.html

from nightcrawl.browse.server import browsing
from nightcrawl.flows.runtime.listening import listen, local_url
from nightcrawl.storage.store import Store
from tests.crawler import wait_until


class Client(httpx.Client):
    def open(self, path, status=200, /, **query):
        """The page's `main`, once there is an index to search."""
        wait_until(lambda: path != "/search" or self.get("/search?q=a").status_code != 503)
        response = self.get(path, params=query or None)
        assert response.status_code == status, response.text
        return lxml.html.fromstring(response.text).find(".//main")

    def follow(self, page, text):
        return self.open(page.xpath(".//a[contains(., $text)]/@href", text=text)[0])


@contextmanager
def browsed(folder, password=None):
    listener = listen(ip_address("127.0.0.1"), 0)
    options = {"follow_redirects": True, "trust_env": False, "timeout": 60}
    with (
        browsing(Store(folder), None, listener, password),
        Client(base_url=local_url(listener), **options) as client,
    ):
        yield client


def words(element):
    return " ".join(" ".join(element.itertext()).split())
