"""A login form is sent as it is when somebody presses its button, the one with the id `go`."""

import re

import pytest

from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.render.install import find_chromium
from nightcrawl.tasks.web.session.form import LoginError, fill_in
from tests.mockserver import Page

VALUES = {"u": "bot", "p": "pä€ &"}
FIELDS = "<input name=u><input type=password name=p>"
GO, SENT = "<button id=go>Log in</button>", "u=bot&p=p%C3%A4%E2%82%AC+%26"
# Each form, where it is sent, and the body.
FORMS = {
    "unnamed button": (f"<form method=post>{FIELDS}{GO}<button name=cancel value=1>", "/in", SENT),
    "cancel first": (
        f"<form method=post>{FIELDS}<input type=submit name=_cancel value=Nie>{GO}",
        "/in",
        SENT,
    ),
    "unchecked way out": (
        f"<form method=post>{FIELDS}<button name=x formnovalidate>戻る</button>{GO}",
        "/in",
        SENT,
    ),
    "button above": (f"<form method=post><button name=sso>SSO</button>{FIELDS}{GO}", "/in", SENT),
    "table": (
        "<table><form method=post action=do><input type=hidden name=t value=1>"
        f"<tr><td>{FIELDS}<tr><td>{GO}</td></tr></form><tr><td><input name=q></table>",
        "/do",
        f"t=1&{SENT}",
    ),
    "closed early": (
        f"<div><form method=post></div>{FIELDS}{GO}</form><input name=q>",
        "/in",
        SENT,
    ),
    "form attribute": (
        "<input type=hidden name=t value=1 form=f><form id=f method=post><input name=u>"
        "<input name=q form=other></form><input type=password name=p form=f>"
        "<button id=go form=f name=do value=in>Log in</button>",
        "/in",
        f"t=1&{SENT}&do=in",
    ),
    "formaction": (
        f"<base href=/a/><form action=x>{FIELDS}<button id=go formmethod=POST formaction=b?c>Go",
        "/a/b?c",
        SENT,
    ),
    "accept-charset": (
        f"<form method=post accept-charset='unknown ISO-8859-1'>{FIELDS}"
        f"<input type=hidden name=t value=✓>{GO}",
        "/in",
        "u=bot&p=p%E4%80+%26&t=%26%2310003%3B",
    ),
    "textarea": (
        f"<form method=post>{FIELDS}<textarea name=t>\na\nb</textarea>{GO}",
        "/in",
        f"{SENT}&t=a%0D%0Ab",
    ),
    "markup in a value": (
        f"<form method=post>{FIELDS}<input type=hidden name=h value='<form >'>"
        f"<textarea name=t></form></textarea>{GO}",
        "/in",
        f"{SENT}&h=%3Cform+%3E&t=%3C%2Fform%3E",
    ),
    "image": (
        f"<form method=post>{FIELDS}<input id=go type=image name=in alt=Go>",
        "/in",
        f"{SENT}&in.x=0&in.y=0",
    ),
    "choices": (
        f"<form method=post>{FIELDS}<fieldset disabled><input name=x></fieldset>"
        "<select name=m multiple><option selected> a b <option>c<option selected value=d></select>"
        "<select name=s><option disabled>e<option>f</select><input type=radio name=r value=1>"
        f"<input type=radio name=r value=2 checked><button type=button name=eye></button>{GO}",
        "/in",
        f"{SENT}&m=a+b&m=d&s=f&r=2",
    ),
    "multipart": (
        f"<form method=post enctype=multipart/form-data>{FIELDS}{GO}",
        "/in",
        '--\r\nContent-Disposition: form-data; name="u"\r\n\r\nbot\r\n'
        '--\r\nContent-Disposition: form-data; name="p"\r\n\r\npä€ &\r\n----\r\n',
    ),
}


def submit(markup, values=VALUES):
    return fill_in(
        Exchange("http://a.test/in", body=f"<meta charset=utf-8>{markup}".encode()), values
    )


def without_boundary(body, content_type):
    return re.sub(content_type.partition("boundary=")[2], "", body.decode())


@pytest.mark.parametrize(("markup", "path", "body"), FORMS.values(), ids=FORMS)
def test_what_is_sent(markup, path, body):
    sent = submit(markup)
    assert (sent.url, sent.passwords) == (f"http://a.test{path}", [VALUES["p"]])
    assert without_boundary(sent.body, sent.content_type) == body


@pytest.mark.slow
def test_chromium_sends_the_same(site):
    from playwright.sync_api import sync_playwright  # the quick suite runs without it

    posts = []

    def receive(request):
        if not request.body:
            return Page(f"<meta charset=utf-8>{markup}")
        posts.append(
            (request.path, without_boundary(request.body, request.headers["Content-Type"]))
        )
        return Page("<p id=done>Welcome")

    site.fallback = receive
    sealed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=find_chromium(), args=sealed).new_page()
        for markup, _, _ in FORMS.values():  # noqa: B007
            tab.goto(site.url("/in"))
            for name, value in VALUES.items():
                tab.fill(f"[name={name}]", value)
            tab.eval_on_selector("#go", "button => button.click()")
            tab.wait_for_selector("#done")
    assert posts == [(path, body) for _, path, body in FORMS.values()]


def test_the_fields_may_name_the_button():
    buttons = "<button name=do value=sso></button><button name=do value=in formaction=/x></button>"
    sent = submit(f"<form method=post>{FIELDS}{buttons}", VALUES | {"do": "in"})
    assert (sent.url, sent.body.decode()) == ("http://a.test/x", f"{SENT}&do=in")


def test_a_password_is_never_put_in_a_url():
    with pytest.raises(LoginError, match="password in a URL"):
        submit(f"<form method=post>{FIELDS}<button formmethod=get>")


def test_a_form_in_a_template_is_found():
    sent = submit(f"<template><form method=post action=do>{FIELDS}{GO}</form></template>")
    assert (sent.url, sent.body.decode()) == ("http://a.test/do", SENT)


def test_a_list_box_with_nothing_selected_sends_nothing():
    box = "<select name=s size=3><option>a<option>b</select>"
    assert submit(f"<form method=post>{FIELDS}{box}{GO}").body.decode() == SENT
