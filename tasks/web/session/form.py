"""Fill in a login form, and submit it by the HTML standard's rules."""

import re
from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import turbohtml
import webencodings
from turbohtml import Document, Element, TokenType
from urllib3 import encode_multipart_formdata

from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.urls.normalize import resolve

_CONTROLS = ":is(input, button, select, textarea):not(:disabled, datalist *)"
_BUTTON = "input:is([type=submit i], [type=image i]), button:not([type=button i], [type=reset i])"
_TYPED = "[name]:not(button, [type=hidden i], [type=submit i], [type=button i], [type=checkbox i])"
_PASSWORD = "input[name][type=password i]"
_CANCELS = re.compile(r"cancel|abort|forgot|reset|regist|sign.?up|(?<![a-z])back", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?|\n")


class LoginError(Exception):
    """Says what went wrong, and the remedy."""


@dataclass(frozen=True, slots=True)
class Submission:
    url: str
    content_type: str
    body: bytes
    passwords: list[str]


@dataclass(frozen=True, slots=True)
class _Form:
    element: Element
    controls: list[Element]  # in the page's order; they need not be inside it

    def names(self, selector: str) -> list[str]:
        return [_name(control) for control in self.controls if control.matches(selector)]


def fill_in(page: Exchange, values: Mapping[str, str]) -> Submission:
    markup, codec = decode(page.body, page.headers.get("content-type"))
    document = turbohtml.parse(markup)
    form = _login_form(_forms(document, markup), values)
    button = _button(form, values)

    def setting(name: str) -> str:
        own = button.attr(f"form{name}") if button is not None else None
        return (form.element.attr(name) if own is None else own) or ""

    if setting("method").lower() != "post":
        raise LoginError("its form would put the password in a URL; use cookies in place of login")
    tag = document.select_one("base[href]")
    base = resolve(tag.attr("href") or "", page.url) if tag is not None else None
    url = resolve(setting("action"), base or page.url) if setting("action") else None
    pairs = _encode(_entries(form, button, values), form.element.attr("accept-charset"), codec)
    body, content_type = urlencode(pairs).encode(), "application/x-www-form-urlencoded"
    if setting("enctype").lower() == "multipart/form-data":
        fields = [(name.decode(errors="replace"), value) for name, value in pairs]
        body, content_type = encode_multipart_formdata(fields)
    passwords = [values[name] for name in form.names(_PASSWORD) if name in values]
    return Submission(url or page.url, content_type, body, passwords)


def _forms(document: Document, markup: str) -> list[_Form]:
    """In `<table><form><tr>`, the form is left empty, yet owns the controls up to its end tag."""
    forms = {element: _Form(element, []) for element in document.select("form")}
    by_id = {element.attr("id"): element for element in reversed(forms)}
    by_place = {element.position: element for element in forms}
    tags = [
        place
        for tag in turbohtml.tokenize(markup)
        if (place := (tag.line, tag.col)) in by_place
        or (tag.tag == "form" and tag.type == TokenType.END_TAG)
    ]
    for control in document.select(_CONTROLS):
        before = bisect(tags, control.position or (0, 0))
        owner = by_place.get(tags[before - 1]) if before else None
        if (named := control.attr("form")) is not None:
            owner = by_id.get(named)
        elif owner is None:
            owner = control.closest("form")
        if owner in forms:
            forms[owner].controls.append(control)
    return list(forms.values())


def _login_form(forms: list[_Form], values: Mapping[str, str]) -> _Form:
    if fitting := [form for form in forms if set(values) <= set(form.names("[name]"))]:
        # A form for signing up may stand beside it, and asks for more.
        return min(fitting, key=lambda f: (len(f.names(_PASSWORD)) != 1, len(f.names(_TYPED))))
    if asking := [form for form in forms if form.names(_PASSWORD)]:
        names = ", ".join(map(ascii, asking[0].names(_TYPED)))
        raise LoginError(f"its form's fields are {names}; use those names in login.fields")
    raise LoginError(
        "that page has no login form; correct login.url, or if scripts build the form, "
        "use cookies in place of login"
    )


def _button(form: _Form, values: Mapping[str, str]) -> Element | None:
    """The button that `values` names, or else the first below the fields that does not cancel."""
    last_field = max(n for n, control in enumerate(form.controls) if _name(control) in values)

    def rank(number: int) -> tuple[bool, ...]:
        button = form.controls[number]
        words = " ".join(button.attr(name) or "" for name in ("name", "value", "id"))
        return (
            _name(button) not in values,
            values.get(_name(button)) not in (None, button.attr("value")),
            button.matches("[formnovalidate]") or bool(_CANCELS.search(f"{words} {button.text}")),
            number < last_field,
        )

    buttons = [number for number, control in enumerate(form.controls) if control.matches(_BUTTON)]
    return form.controls[min(buttons, key=rank)] if buttons else None


def _entries(
    form: _Form, button: Element | None, values: Mapping[str, str]
) -> list[tuple[str, str]]:
    """In the page's order. A given value replaces all the controls of its name."""
    entries: list[tuple[str, str]] = []
    for control in form.controls:
        name = _name(control)
        if control == button and control.matches("[type=image i]"):
            entries += ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif name in values:
            entries += [(name, values[name])] * ((name, values[name]) not in entries)
        elif control == button and name:
            entries.append((name, control.attr("value") or ""))
        else:
            entries += Element("form", children=[control]).form_data()
    return entries


def _encode(
    entries: list[tuple[str, str]], accepted: str | None, codec: str
) -> list[tuple[bytes, bytes]]:
    """In the first encoding that the form accepts, or else in its page's."""
    labels = filter(None, map(webencodings.lookup, (accepted or "").replace(",", " ").split()))
    codec = next((label.codec_info.name for label in labels), codec)
    codec = "utf-8" if codec.startswith("utf-16") else codec

    def encode(text: str) -> bytes:
        return _LINE_END.sub("\r\n", text).encode(codec, "xmlcharrefreplace")

    return [(encode(name), encode(value)) for name, value in entries]


def _name(control: Element) -> str:
    return control.attr("name") or ""
