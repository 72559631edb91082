"""A login page is told from a page that has a box for logging in."""

import pytest

from nightcrawl.tasks.web.session.login_page import is_login_page

FORM = "<div><form><p><input type=password></p><button>Log in</button></form></div>"


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        (f"<main><p>Open 9 to 5.</p><aside>{FORM}</aside></main>", False),
        (f"<header>{FORM}</header><p>Log in to book a room.</p>", False),
        (f"<div id=left-sidebar>{FORM}</div><img src=map.png>", False),
        (f"<nav>{FORM}</nav><div id=app></div>", False),
        (f"<header>{FORM}</header><main>{FORM}</main>", True),
        (f"<body id=no-sidebar>{FORM}", True),
        (f"<div class=sidebar-layout><main>{FORM}</main></div>", True),
    ],
)
def test_a_form_at_any_depth_beside_the_content_makes_no_login_page(markup, wanted):
    assert is_login_page(markup) == wanted
