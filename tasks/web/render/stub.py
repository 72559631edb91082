"""A stub is the empty, successful response that the browser gets for a withheld request.

A page that only waits for the response goes on, and shows no error. Each stub has a number, by
which stub.js and the page's output reveal whether the page has used the stub's content.

A tracer is a stub that has every field, each holding the stub's number. So it shows where the page
would put the real response.
"""

import re

from nightcrawl.tasks.web.render.types import Call, Reply

NAME = "nightcrawlStub"
_BODY = re.compile(rf"(?:\{{|%7B)\S{{0,6}}{NAME}(?:Tracer)?\S{{0,6}}?(?::|%3A)(\d+)(?:\}}|%7D)")


def stub_response(call: Call, number: int, *, is_tracer: bool = False) -> Reply:
    """The stub is also a valid response to a CORS preflight."""
    asked = call.headers.get
    headers = {
        "content-type": f"application/json; {NAME}={number}",
        "access-control-allow-origin": asked("origin", "*"),
        "access-control-allow-credentials": "true",
        "access-control-allow-methods": asked("access-control-request-method", "*"),
        "access-control-allow-headers": asked("access-control-request-headers", "*"),
    }
    key = f"{NAME}Tracer" if is_tracer else NAME
    return Reply(200, list(headers.items()), f'{{"{key}":{number}}}'.encode())


def stubs_in(text: str) -> set[int]:
    return set(map(int, _BODY.findall(text))) if NAME in text else set()


def without_stubs(markup: str) -> str:
    return _BODY.sub("", markup) if NAME in markup else markup
