"""Three nights of one awkward site, crawled once for each process. Tests only read the store."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import pytest

from nightcrawl.cli import main
from tests.crawler import Crawler, article, prose
from tests.mockserver import Page, Redirect, Sequence, Server

HOSTILE = '</title><script>alert(1)</script><img src=x onerror="alert(2)"> \u202eevil'
FIRST, SECOND, THIRD = (f"{prose('story')} The fee is {fee} pounds." for fee in (10, 12, 15))
KOREAN = "<title>바다</title><p>똠방각하가 바다에 갔다.\x1b]0;owned\x07</p>\r\n".encode("cp949")
_made = []


@dataclass
class Explored:
    store: Path
    origin: str
    capture: pytest.CaptureFixture

    def run(self, *args):
        """A command's exit code, output and errors. An argument of `~/x` is a URL of the site."""
        self.capture.readouterr()
        words = [self.origin + arg[1:] if arg.startswith("~/") else arg for arg in map(str, args)]
        code = main([*words, "--store", str(self.store)])
        return code, *self.capture.readouterr()

    def text(self, *args):
        """The output of a command that succeeds, with the origin as `~` and single spaces."""
        code, out, err = self.run(*args)
        assert code == 0, err
        lines = out.decode().replace(self.origin, "~").splitlines()
        return "\n".join(" ".join(line.split()) for line in lines)


@pytest.fixture
def explored(prefect, tmp_path_factory, capsysbinary):
    if not _made:
        _made.append(_crawl(tmp_path_factory.mktemp("explored") / "store"))
    return Explored(*_made[0], capsysbinary)


def _crawl(store):
    escaped = HOSTILE.replace("<", "&lt;")
    challenge = Page(
        "<title>Just a moment...</title><p>Checking your browser before accessing.</p>"
    )
    links = "/hub /story /old /a /copy /hidden /private/x /skip /gone /walled /ko /hostile"
    routes = {
        "/robots.txt": Page("User-agent: *\nDisallow: /private/\n"),
        "/": article("Home", *links.split(), "/more" * 4 + "/"),
        "/hub": article("Hub", "/deep", head='<link rel="next" href="/deep">'),
        "/deep": Page(f'<main><p>{prose("deep")}</p><a rel=nofollow href="/shy">psst</a></main>'),
        "/story": Sequence(*(article("Story", text=text) for text in (FIRST, SECOND, THIRD))),
        "/old": Redirect("/story"),
        "/a": article("Twin"),
        "/copy": article("Twin"),
        "/hidden": article("Hidden", head='<meta name="robots" content="noindex">'),
        "/gone": Sequence(article("Going"), Page("", status=410)),
        "/walled": Sequence(article("Walled"), challenge),
        "/hostile": Sequence(article(escaped), article(escaped, text=f"{prose(1)} {escaped}")),
        "/ko": Page(
            gzip.compress(KOREAN),
            headers={"Content-Type": "text/html; charset=euc-kr", "Content-Encoding": "gzip"},
        ),
    }
    crawler = Crawler(store)
    with Server() as site:
        site.routes.update(routes)
        for crawler.days in (-2, -1, 0):
            crawler(site.url("/"), exclude=["skip"], refresh=True, workers=1)
        return store, site.url("")
