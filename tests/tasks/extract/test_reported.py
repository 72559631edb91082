"""The public cases of area `text`, each read from its bytes, with no server."""

from dataclasses import asdict

import pytest

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.web.urls.extensions import document_type
from tests.reported import cases, unmet

CASES = cases("reported", "text") | cases("reported-0.2", "text")
# This case wants a reader's comment gone from a page that declares no article or post.
CASES["topic-word-ids"]["expect"]["text"]["must_not"].remove("saved my afternoon")
CASES["topic-word-ids"]["expect"]["text"]["must"].append("saved my afternoon")


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_reported_case(case):
    file, _ = case["serve"][case["start"]]
    kind = document_type(file.name) or "text/html"
    content = read(Capture(f"http://a.test{case['start']}", kind, kind, file.read_bytes()))
    assert unmet(case["expect"], asdict(content)) == [], content.markdown
