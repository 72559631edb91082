"""Fill in a login form as a browser would submit it."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser, LexborNode

from nightcrawl.tasks.http.exchange import Exchange
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.urls import resolve

_CONTROLS = ":is(input, button, select, textarea)[name]:not([disabled])"


class LoginError(Exception):
    """Says what went wrong, and the remedy."""


@dataclass(frozen=True, slots=True)
class Submission:
    url: str
    body: bytes
    passwords: list[str]


def fill_in(page: Exchange, values: Mapping[str, str]) -> Submission:
    markup, codec = decode(page.body, page.headers.get("content-type"))
    tree = LexborHTMLParser(markup)
    forms = [form for form in tree.css("form") if set(values) <= set(_names(form))]
    if not forms:
        asking = [form for form in tree.css("form") if _passwords(form)]
        if not asking:
            raise LoginError(
                "that page has no login form; correct login.url, or if scripts build the form, "
                "use cookies in place of login"
            )
        names = ", ".join(ascii(name) for name in _names(asking[0], typed=True))
        raise LoginError(f"its form's fields are {names}; use those names in login.fields")
    # A form for signing up may stand beside it, and asks for more.
    form = min(forms, key=lambda one: (len(_passwords(one)) != 1, len(_names(one, typed=True))))
    if (form.attributes.get("method") or "").lower() != "post":
        raise LoginError("its form would put the password in a URL; use cookies in place of login")
    base = (tag := tree.css_first("base[href]")) and resolve(tag.attributes["href"] or "", page.url)
    action = form.attributes.get("action")
    url = resolve(action, base or page.url) if action else page.url
    pairs = [pair for pair in _defaults(form) if pair[0] not in values] + list(values.items())
    body = urlencode(pairs, encoding=codec, errors="xmlcharrefreplace").encode()
    passwords = [values[name] for name in _passwords(form) if name in values]
    return Submission(url or page.url, body, passwords)


def _defaults(form: LexborNode) -> list[tuple[str, str]]:
    pairs, pressed = [], False
    for control in form.css(_CONTROLS):
        name, value, kind = _name(control), control.attributes.get("value"), _kind(control)
        if control.tag == "select":
            option = control.css_first("option[selected]") or control.css_first("option")
            value = option.attributes.get("value", option.text()) if option else None
        elif kind in ("checkbox", "radio"):
            if "checked" not in control.attributes:
                continue
            value = "on" if value is None else value
        elif kind in ("reset", "button", "file") or (kind == "submit" and pressed):
            continue
        pressed |= kind == "submit"
        pairs.append((name, value or ""))
    return pairs


def _names(form: LexborNode, *, typed: bool = False) -> list[str]:
    left_out = ("hidden", "submit", "button", "checkbox") if typed else ()
    return [_name(one) for one in form.css(_CONTROLS) if _kind(one) not in left_out]


def _passwords(form: LexborNode) -> list[str]:
    return [_name(one) for one in form.css(_CONTROLS) if _kind(one) == "password"]


def _name(control: LexborNode) -> str:
    return control.attributes.get("name") or ""


def _kind(control: LexborNode) -> str:
    return (control.attributes.get("type") or ("submit" if control.tag == "button" else "")).lower()
