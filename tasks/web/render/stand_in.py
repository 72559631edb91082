"""A stand-in is the empty success with which a withheld request is answered.

A page that only waits for it goes on, and shows no error. Each has a number, by which stand_in.js
and the page's own output tell whether the page has used what is in it.
"""

import re

from nightcrawl.tasks.web.render.types import Call, Reply

NAME = "nightcrawlStandIn"
_BODY = re.compile(rf"(?:\{{|%7B)\S{{0,6}}{NAME}\S{{0,6}}?(?::|%3A)(\d+)(?:\}}|%7D)")


def stand_in(call: Call, number: int) -> Reply:
    """It also passes as the answer to a CORS preflight."""
    asked = call.headers.get
    headers = {
        "content-type": f"application/json; {NAME}={number}",
        "access-control-allow-origin": asked("origin", "*"),
        "access-control-allow-credentials": "true",
        "access-control-allow-methods": asked("access-control-request-method", "*"),
        "access-control-allow-headers": asked("access-control-request-headers", "*"),
    }
    return Reply(200, list(headers.items()), f'{{"{NAME}":{number}}}'.encode())


def stand_ins_in(text: str) -> set[int]:
    return set(map(int, _BODY.findall(text))) if NAME in text else set()


def without_stand_ins(markup: str) -> str:
    return _BODY.sub("", markup) if NAME in markup else markup
