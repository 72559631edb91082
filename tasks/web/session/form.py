"""Fill in a login form, and submit it by the HTML standard's rules."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode
from urllib3 import encode_multipart_formdata

from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.urls.normalize import resolve

_DISABLED = "[disabled], fieldset[disabled] *:not(fieldset[disabled] > legend:first-of-type *)"
_CONTROLS = f":is(input, button, select, textarea):not({_DISABLED}, datalist *)"
_BUTTON = "input:is([type=submit i], [type=image i]), button:not([type=button i], [type=reset i])"
_TYPED = "[name]:not(button, [type=hidden i], [type=submit i], [type=button i], [type=checkbox i])"
_PASSWORD = "input[name][type=password i]"
_CANCELS = re.compile(r"cancel|abort|forgot|reset|regist|sign.?up|(?<![a-z])back", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?|\n")
# The tree does not keep the order of the source, so tags are numbered before they are parsed.
_FORM_TAG = re.compile(r"<(?:/?form|input|button|select|textarea)(?=[\s/>])", re.IGNORECASE)
_NUMBERING = re.compile(r"<input data-form-end data-source-offset=\d+ >| data-source-offset=\d+ ")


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
    element: LexborNode
    controls: list[LexborNode]  # in the page's order; they need not be inside it

    def names(self, selector: str) -> list[str]:
        return [_name(control) for control in self.controls if _matches(control, selector)]


def fill_in(page: Exchange, values: Mapping[str, str]) -> Submission:
    markup, codec = decode(page.body, page.headers.get("content-type"))
    document = LexborHTMLParser(_FORM_TAG.sub(_with_offset, markup))
    form = _login_form(_forms(document), values)
    button = _button(form, values)

    def setting(name: str) -> str:
        own = _attribute(button, f"form{name}") if button is not None else None
        return (_attribute(form.element, name) if own is None else own) or ""

    if setting("method").lower() != "post":
        raise LoginError("its form would put the password in a URL; use cookies in place of login")
    tag = document.css_first("base[href]")
    base = resolve(_attribute(tag, "href") or "", page.url) if tag is not None else None
    url = resolve(setting("action"), base or page.url) if setting("action") else None
    pairs = _encode(
        _entries(form, button, values), _attribute(form.element, "accept-charset"), codec
    )
    body, content_type = urlencode(pairs).encode(), "application/x-www-form-urlencoded"
    if setting("enctype").lower() == "multipart/form-data":
        fields = [(name.decode(errors="replace"), value) for name, value in pairs]
        body, content_type = encode_multipart_formdata(fields)
    passwords = [values[name] for name in form.names(_PASSWORD) if name in values]
    return Submission(url or page.url, content_type, body, passwords)


def _with_offset(tag: re.Match[str]) -> str:
    """Note a tag's offset in an attribute. An end tag can have none, so a marker precedes it."""
    offset = f" data-source-offset={tag.start()} "
    return f"<input data-form-end{offset}>{tag[0]}" if "/" in tag[0] else tag[0] + offset


def _forms(document: LexborHTMLParser) -> list[_Form]:
    """In `<table><form><tr>`, the form is left empty, yet owns the controls up to its end tag."""
    forms = {element.mem_id: _Form(element, []) for element in document.css("form")}
    by_id = {_attribute(form.element, "id"): form for form in reversed(forms.values())}
    owners: dict[int, _Form | None] = {}
    open_form = None
    for node in sorted(document.css("[data-source-offset]"), key=_offset):
        if node.tag == "form" or "data-form-end" in node.attributes:
            open_form = forms.get(node.mem_id)
        owners[node.mem_id] = open_form
    for control in document.css(f"{_CONTROLS}:not([data-form-end])"):
        owner, ancestor = owners.get(control.mem_id), control.parent
        while owner is None and ancestor is not None:
            owner, ancestor = forms.get(ancestor.mem_id), ancestor.parent
        if (form_id := _attribute(control, "form")) is not None:
            owner = by_id.get(form_id)
        if owner:
            owner.controls.append(control)
    return list(forms.values())


def _offset(node: LexborNode) -> int:
    return int(node.attributes["data-source-offset"] or 0)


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


def _button(form: _Form, values: Mapping[str, str]) -> LexborNode | None:
    """The button that `values` names, or else the first below the fields that does not cancel."""
    last_field = max(n for n, control in enumerate(form.controls) if _name(control) in values)

    def rank(number: int) -> tuple[bool, ...]:
        button = form.controls[number]
        words = " ".join(_attribute(button, name) or "" for name in ("name", "value", "id"))
        return (
            _name(button) not in values,
            values.get(_name(button)) not in (None, _attribute(button, "value")),
            _matches(button, "[formnovalidate]")
            or bool(_CANCELS.search(f"{words} {button.text()}")),
            number < last_field,
        )

    buttons = [number for number, control in enumerate(form.controls) if _matches(control, _BUTTON)]
    return form.controls[min(buttons, key=rank)] if buttons else None


def _entries(
    form: _Form, button: LexborNode | None, values: Mapping[str, str]
) -> list[tuple[str, str]]:
    """In the page's order. A given value replaces all the controls of its name."""
    entries: list[tuple[str, str]] = []
    for control in form.controls:
        name = _name(control)
        if control is button and _matches(control, "[type=image i]"):
            entries += ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif name in values:
            entries += [(name, values[name])] * ((name, values[name]) not in entries)
        elif control is button and name:
            entries.append((name, _attribute(control, "value") or ""))
        else:
            entries += ((name, value) for value in _default_values(control) if name)
    return entries


def _default_values(control: LexborNode) -> list[str]:
    """The values that a control submits if nobody touches it."""
    kind, value = (_attribute(control, "type") or "").lower(), _attribute(control, "value")
    if control.tag == "select":
        return _selected_options(control)
    if control.tag == "textarea":
        return [_NUMBERING.sub("", control.text())]
    if control.tag == "button" or kind in ("submit", "image", "button", "reset", "file"):
        return []
    if kind in ("checkbox", "radio"):
        return ["on" if value is None else value] if "checked" in control.attributes else []
    return [value or ""]


def _selected_options(select: LexborNode) -> list[str]:
    enabled = select.css("option:not([disabled], optgroup[disabled] *)")
    selected = select.css("option[selected]")
    if "multiple" not in select.attributes:
        selected = selected[-1:] or enabled[:1]
    return [
        " ".join(option.text().split()) if (value := _attribute(option, "value")) is None else value
        for option in selected
        if option.mem_id in {one.mem_id for one in enabled}
    ]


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


def _attribute(node: LexborNode, name: str) -> str | None:
    """None if the attribute is absent, and an empty string if it has no value."""
    attributes = node.attributes
    return _NUMBERING.sub("", attributes[name] or "") if name in attributes else None


def _matches(node: LexborNode, selector: str) -> bool:
    """lexbor's own `css_matches` also tests the node's descendants."""
    first = node.css_first(selector)
    return first is not None and first.mem_id == node.mem_id


def _name(control: LexborNode) -> str:
    return _attribute(control, "name") or ""
