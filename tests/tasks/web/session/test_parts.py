import json

import pytest

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.web.actions.markup import mark_of
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.session.actions import refusal
from nightcrawl.tasks.web.session.cookie_file import read_cookies
from nightcrawl.tasks.web.session.form import LoginError, fill_in
from nightcrawl.tasks.web.session.signature import PageSignature, signature_of
from tests.crawler import prose

EXPORT = """# Netscape HTTP Cookie File

#HttpOnly_.example.com\tTRUE\t/\tTRUE\t4102444800.5\tsid\tabc
wiki.example.com\tFALSE\t/\tFALSE\t0\tempty\t
wiki.example.com\tFALSE\t/\tFALSE\t1\told\tx
example.com\tFALSE\t/\tFALSE\t0\tparent\tx
.bank.example\tTRUE\t/\tTRUE\t0\tmoney\tx
"""


@pytest.mark.parametrize(
    "saved",
    [
        EXPORT.encode(),
        EXPORT.replace("\n", "\r\n").encode("utf-8-sig"),
        EXPORT.encode("utf-16"),
        EXPORT.replace("\t", "  ").partition("\n")[2].encode(),
    ],
)
def test_a_cookie_file_gives_the_sites_own_live_cookies(tmp_path, saved):
    (path := tmp_path / "cookies.txt").write_bytes(saved)
    cookies = read_cookies(path, ["https://wiki.example.com/"])
    assert {cookie.name: cookie.value for cookie in cookies} == {"sid": "abc", "empty": ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"name": "sid", "value": "abc"}]', "Line 1 .* Netscape format"),
        (EXPORT, "no cookie for a.test"),
        ("a.test\tFALSE\t/\tFALSE\t1\tsid\tabc", "only expired"),
    ],
)
def test_a_useless_cookie_file_is_refused_without_quoting_it(tmp_path, text, cause):
    (path := tmp_path / "cookies.txt").write_text(text)
    with pytest.raises(InputError, match=cause) as error:
        read_cookies(path, ["http://a.test/"])
    assert "abc" not in str(error.value)


def test_the_login_form_is_told_from_the_others_and_sent_as_a_browser_would():
    page = Exchange(
        "http://a.test/in",
        body=b"""<form method=post action=/join><input name=u><input type=password name=p>
        <input type=password name=p2></form><form method=POST><input type=hidden name=t value="a b">
        <input name=u><input type=password name=p><input type=checkbox name=off>
        <input type=checkbox name=stay checked><select name=d><option>x<option selected>y</select>
        <input type=submit name=go value=1><button name=forgot>?</button></form>""",
    )
    sent = fill_in(page, {"u": "bot", "p": "&"})
    assert (sent.url, sent.body) == (page.url, b"t=a+b&u=bot&p=%26&stay=on&d=y&go=1")
    with pytest.raises(LoginError, match="fields are 'u', 'p'"):
        fill_in(page, {"user": "bot"})


@pytest.mark.parametrize(
    ("path", "anchor", "acts"),
    [
        ("/index.php?title=Special:UserLogout&returnto=A", "", True),
        ("/doku.php?id=a&do=logout", "", True),
        ("/users/sign_out", "", True),
        ("/%ED%8A%B9%EC%88%98:%EB%A1%9C%EA%B7%B8%EC%95%84%EC%9B%83", "", True),
        ("/bye", "Log out (bot)", True),
        ("/post.php?action=trash&_wpnonce=1f", "", True),
        ("/wiki/How_to_logout", "How to log out", False),
        ("/wiki/Logout_procedure", "Logout procedure", False),
        ("/list?token=abc", "Next", False),
    ],
)
def test_links_that_act_on_the_session(path, anchor, acts):
    url = f"http://a.test{path}"
    assert bool(refusal(url, mark_of(url, "http://a.test/", anchor, (), ()))) is acts


def test_looks_are_compared_by_their_phrases_and_one_from_an_older_store_differs_from_none():
    def look(text):
        body = f"<p>{text}</p>".encode()
        return signature_of(
            Exchange("http://a.test/", body=body, status=200, media_type="text/html")
        )

    page, older = (
        look(prose(1)),
        PageSignature(*json.loads('["http://a.test/", 200, null, [7, 9]]')),
    )
    others = look(f"{prose(1)} Today."), look(prose(2)), older
    assert [page.resembles(other) for other in others] == [True, False, True]
