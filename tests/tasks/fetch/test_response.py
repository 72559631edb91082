from dataclasses import replace

import pytest

from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.fetch.response import read_body
from nightcrawl.tasks.fetch.settings import FetchSettings
from tests.tasks.fetch.scripted import answer
from tests.tasks.frontier.in_memory import SITE


@pytest.mark.parametrize(
    ("header", "media_type", "body", "refresh", "links"),
    [
        ("0; url=new", "text/html", "<base href=/no/>", SITE + "new", []),
        ("0;URL='/\xe9'", "", "", SITE + "%E9", []),
        ("5; url=/new", "text/html", "Wait", None, [SITE + "new"]),
        ("0; url=/new", "application/pdf", "%PDF-", None, [SITE + "new"]),
        ("30", "text/html", "News", None, []),
        ("0; url=javascript:go()", "text/html", "News", None, []),
    ],
)
def test_a_refresh_header_is_followed(header, media_type, body, refresh, links):
    exchange = answer(SITE + "old", body=body, headers={"Refresh": header}).exchange
    exchange = replace(exchange, media_type=media_type)
    reading = read_body(exchange, Role.PAGE, FetchSettings(), requisites=False)
    assert (reading.refresh, [link.url for link in reading.links]) == (refresh, links)
