"""One handbook as docsify, React and Vue sites. `.ci/run` builds them from this folder."""

import json
from pathlib import Path

from tests.crawler import WORDS, prose
from tests.mockserver import Page

BUILT = Path(__file__).parents[3] / ".ci/tools/scripted"
NAMES = ["home", *WORDS[:5]]


def shell(*head, body='<div id="app"></div>', script="/app.js"):
    return Page(
        f'<!doctype html><html><head><meta charset="utf-8">{"".join(head)}</head>'
        f'<body>{body}<script src="{script}"></script></body></html>'
    )


def script(code):
    return Page(code, content_type="text/javascript")


def data(name, text=None):
    place = NAMES.index(name)  # each page leads only to the next two
    page = {"title": name, "text": text or prose(name), "links": NAMES[place + 1 : place + 3]}
    return Page(json.dumps(page), content_type="application/json")


def docsify(site):
    folder = BUILT / "node_modules/docsify/dist"
    style = '<link rel="stylesheet" href="/core.css">'
    site.routes |= {
        "/": shell(style, "<script>window.$docsify = {loadSidebar: true}</script>"),
        "/app.js": script((folder / "docsify.min.js").read_bytes()),
        "/core.css": Page((folder / "themes/core.min.css").read_bytes(), content_type="text/css"),
        "/_sidebar.md": Page("".join(f"* [{n}]({n}.md)\n" for n in NAMES[1:]), content_type=None),
    }

    def edit(name, text=None):
        markdown = f"# {name}\n\n## Details\n\n{text or prose(name)}\n"
        path = "/README.md" if name == "home" else f"/{name}.md"
        site.routes[path] = Page(markdown, content_type="text/markdown")

    return _filled(edit)


def react(site):
    site.routes |= dict.fromkeys(["/", *(f"/guide/{name}" for name in NAMES)], shell())
    site.routes["/app.js"] = script((BUILT / "built/react.js").read_bytes())
    return _filled(
        lambda name, *text: site.routes.update({f"/data/{name}.json": data(name, *text)})
    )


def vue(site):
    answers = {}
    site.routes |= {
        "/": shell(),
        "/app.js": script((BUILT / "built/vue.js").read_bytes()),
        "/graphql": lambda request: answers[json.loads(request.body)["variables"]["name"]],
    }
    return _filled(lambda name, *text: answers.update({name: data(name, *text)}))


def _filled(edit):
    for name in NAMES:
        edit(name)
    return edit
