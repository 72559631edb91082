"""Pages that scripts fill, and an API that is as strict as real ones are."""

import json

from tests.mockserver import Page

# As an application does, `show` puts an error where the text would have been.
_HELPERS = """
    const show = (text) => Promise.resolve(text).then(t => m.append(t), e => m.append(e.message));
    const read = (answer) => answer.then(r => r.ok ? r.json() : Promise.reject(Error("Sorry")));
    const text = (answer) => read(answer).then(data => data.text);
    const post = (url, body, more) => fetch(url, {method: "POST", body: JSON.stringify(body),
        headers: {"Content-Type": "application/json"}, ...more});
    const cookie = (name) => document.cookie.match(`${name}=([^;]*)`)?.[1];
"""


def app(code, body="", **options):
    markup = f"<main id=m>{body}</main><script type=module>{_HELPERS}{code}</script>"
    return Page(f"<!doctype html><title>t</title>{markup}", **options)


def data(text, **options):
    return Page(json.dumps({"text": text}), content_type="application/json", **options)


def only_if(condition, route):
    return lambda request: route if condition(request) else Page("Denied", status=403)


def cookies_of(request):
    return request.headers.get("Cookie", "").split("; ")


def cors(text):
    """Answers a preflight, and names the origin only to a request that gives one."""

    def route(request):
        headers = {"Vary": "Origin"}
        if origin := request.headers.get("Origin"):
            headers["Access-Control-Allow-Origin"] = origin
            headers["Access-Control-Allow-Credentials"] = "true"
        if request.method != "OPTIONS":
            return data(text, headers=headers)
        headers["Access-Control-Allow-Headers"] = request.headers["Access-Control-Request-Headers"]
        return Page(status=204, headers=headers)

    return route
