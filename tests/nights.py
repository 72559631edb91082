"""A site that changes at random each night, and what the store showed after each night's crawl."""

import random
from dataclasses import dataclass
from datetime import date

import nightcrawl
from tests.crawler import article, prose
from tests.mockserver import Page, Redirect, Server

CHALLENGE = Page("<title>Just a moment...</title><p>Checking your browser before accessing.</p>")
EVENTS = (
    "edit", "revert", "delete", "lose", "move", "copy", "noindex", "withhold", "challenge", "fail",
    "canonical", "noai", "empty",
)  # fmt: skip


@dataclass
class Night:
    run_id: str
    day: date
    views: dict[str, list[dict]]


def rows_of(con, view):
    return sorted(con.table(view).to_arrow_table().to_pylist(), key=repr)


class RandomSite:
    """An event lasts a night or more, and then the page returns to its last text."""

    def __init__(self, server, seed, size):
        self.server, self.chance = server, random.Random(seed)
        self.editions = {f"/p{n}": 0 for n in range(size)}
        self.events = []

    def page(self, path, **options):
        text = f"{prose(path)} {prose((path, self.editions[path]), 12)}"
        return article(f"Page {path}", text=text, **options)

    def next_night(self, night):
        chance, routes = self.chance, self.server.routes
        self.editions[f"/night{night}"] = 0
        for path in list(self.editions):
            if chance.random() < 0.35:
                self.events = self.events or chance.sample(EVENTS, len(EVENTS))
                routes[path] = self._after(self.events.pop(), path, night)
            elif path not in routes or chance.random() < 0.5:
                routes[path] = self.page(path)
        routes["/still"] = routes["/still-copy"] = article("Still")
        routes["/"] = article("Home", "/still", "/still-copy", *self.editions)
        routes["/robots.txt"] = Page("User-agent: GPTBot\nDisallow: /p1\n" if night == 2 else "")

    def _after(self, event, path, night):
        other = self.chance.choice(sorted(self.editions.keys() - {path}))
        match event:
            case "edit" | "revert":
                self.editions[path] = night + 1 if event == "edit" else 0
            case "delete" | "lose" | "fail":
                return Page("", status={"delete": 410, "lose": 404, "fail": 403}[event])
            case "move":
                return Redirect(other, 301)
            case "copy":
                return self.page(other)
            case "noindex" | "noai" | "withhold":
                word = "noarchive" if event == "withhold" else event
                return self.page(path, head=f'<meta name="robots" content="{word}">')
            case "challenge":
                return CHALLENGE
            case "canonical":
                return self.page(path, head=f'<link rel="canonical" href="{path}?own">')
            case "empty":
                return Page("<title>Nothing</title>")
        return self.page(path)


def crawl_nights(crawler, seed, *, nights, size, views=("pages", "documents")):
    """The last night is yesterday."""
    found = []
    with Server() as server:
        site = RandomSite(server, seed, size)
        for night in range(nights):
            site.next_night(night)
            crawler.days = night - nights
            run_id = crawler(server.url("/"), refresh=True, workers=1).run_id
            [ended] = crawler.column("SELECT ended_at FROM runs WHERE run_id = ?", run_id)
            with nightcrawl.connect(crawler.store) as con:
                found.append(Night(run_id, ended.date(), {v: rows_of(con, v) for v in views}))
    return found
