import json

import pytest

from nightcrawl.tasks.web.render.compare import SCRIPTED, SLOT, PageText, script_signature
from tests.crawler import prose

INTRO = f"<p>{prose('intro')}</p>"


@pytest.mark.parametrize(
    ("plain", "added", "is_lacking"),
    [
        ("", "Laden fehlgeschlagen", True),
        ("", "Größe 42", False),  # short, but from its data
        ("", prose("in its script"), False),
        (INTRO, "£20", False),
        (INTRO, "TypeError: Failed to fetch", True),
        (INTRO, "We are sorry. " * 30, True),  # the failed request's own body
    ],
)
def test_an_error_is_told_from_text(plain, added, is_lacking):
    text = PageText(plain, f"{plain}<p>{added}</p>")
    answer = json.dumps({"name": "Größe", "size": 42}).encode()
    assert text.is_lacking([answer], [b"We are sorry."]) is is_lacking


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("<main><div class=row><div id=reviews></div></div></main>", SLOT),
        ("<div role=main><section><ul id=reviews></ul></section></div>", SLOT),
        ("<main><p><span id=anchor></span></p></main><div id=modal></div>", SCRIPTED),
    ],
)
def test_an_empty_element_at_any_depth_of_the_main_content_is_a_slot(body, kind):
    assert script_signature(f"{INTRO}{body}<script src=/a.js></script>").startswith(kind)
