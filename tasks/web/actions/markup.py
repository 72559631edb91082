"""Tell from a link's text and attributes whether it is a logout or another action."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache

from nightcrawl.tasks.web.actions import words
from nightcrawl.tasks.web.actions.address import SORTIR, ends_as_logout, is_catalan, title_in
from nightcrawl.tasks.web.actions.words import changes_credential, folded, is_command, words_of
from nightcrawl.tasks.web.urls.normalize import resolve

Attributes = Iterable[tuple[str, str]]

_LONGEST_LABEL = 48
_ROLE, _OTHER_METHOD = "role", "method"  # hints whose `Mark` depends on the rest of the link
_SECTIONS = frozenset({SORTIR, "abmeldung"})  # more such hints: labels that also head a section
_LABELS = frozenset({"title", "aria-label", "alt", "data-original-title", "data-tooltip"})
_NAMES = frozenset({"class", "id", "src", "data-icon", "data-feather", "data-testid", "xlink:href"})
_NO_HINTS = frozenset({"href", "rel", "target", "style", "tabindex", "itemprop"})  # common ones
_EXIT_PATHS = tuple(f"/{word}" for word in words.EXIT_TOPICS)
_METHOD = re.compile(r"data-(?:\w+-)?method")
_HTMX = re.compile(r"(?:data-)?hx-(post|put|patch|delete)")
_ASKS = re.compile(r"confirm\w*\s*\(", re.I)
_LOGOUT_NAME = re.compile(
    r"(?<![a-z])(?:log|sign)[-_]?(?:out|off)(?![a-z])|right-from-bracket|box-arrow-right|exit.to.app"
)
_ACTION_NAME = re.compile(r"(?<![a-z])(?:del|delete|destroy|remove|trash|power-off)(?![a-z])")
_MAY_NAME_ONE = re.compile("out|off|right|exit|del|destroy|remove|trash")  # a quick first test
# The object of a verb, in any words: "Remove from my list", "Delete “Plan”", "この投稿を削除".
_NAMED_OBJECT = re.compile(
    r"(?:(?<=remove)|(?<=unsubscribe)) from .*|この.{1,8}を| [“„«\"].*[”“»\"]$", re.I
)
_ICON_FONT = re.compile(r"^(?:logout|exit_to_app)(?=.)")  # Material draws these words as icons
# What stands beside the words for logging out: "Log out (bot)", "Not bot? Sign out of Acme".
_BESIDE_LOGOUT = re.compile(r"[(\[?,@]| (?:of|from|as) ")
# Beside an ambiguous word such as "exit", only a user name may stand: "Salir (ana)".
_BESIDE_EXIT_WORD = re.compile(r"[(\[]\D[^)\]]*[)\]]\s*$|@\S+|^.*\?")
# A quick first test. It must match every label that one of the four patterns above matches.
_HAS_PARTS = re.compile(r"[(\[?,@の_“„«\"]| (?i:of|from|as) |logout")


class Mark(StrEnum):
    """The values of `frontier.action`, weakest first. A plain link overrides only `BUTTON`.

    That is needed because Rails deletes /issues/7 through a `data-method` link to the page's own
    URL, and "Cancel" buttons also link to ordinary pages.
    """

    BUTTON = "button"
    ICON = "icon"
    LABEL = "label"
    POST = "post"
    CONFIRM = "confirm"
    LOGOUT = "logout"


_RANKS: dict[str | None, int] = {
    mark: rank for rank, mark in enumerate((Mark.BUTTON, None, *list(Mark)[1:]))
}


def stronger(first: str | None, second: str | None) -> str | None:
    """The mark of a URL that two links lead to. merge.sql has the same rule."""
    return max(second, first, key=lambda mark: _RANKS.get(mark, len(_RANKS)))


def mark_of(
    href: str, page: str, text: str, own: Attributes, icons: Attributes, language: str = ""
) -> Mark | None:
    """`own` are the link's attributes, and `icons` those of the elements in it.

    `language` is the page's `lang`. Without one, the page's URL may tell it.
    """
    hints = {_of_attribute(name, value) for name, value in own if name not in _NO_HINTS}
    if not text:
        is_picture = False
        for name, value in icons:
            if name in _NAMES or name in _LABELS:
                hints.add(_of_attribute(name, value))
                is_picture = is_picture or name == "src"
        if not is_picture and href.rstrip("/").endswith(_EXIT_PATHS):
            hints.add(Mark.LOGOUT)  # a link to a topic would name it
    elif len(text) <= _LONGEST_LABEL:
        hints.add(_of_label(text))
        for name, value in icons:
            if name in _NAMES:
                hints.add(_of_attribute(name, value))
    hints.discard(None)
    if not hints or not (url := resolve(href, page)):
        return None
    if text:
        hints.discard(Mark.ICON)  # a folder named "Trash" has that icon too
    if any(_logs_out(word, url, page, language) for word in _SECTIONS & hints):
        hints.add(Mark.LOGOUT)
    if _is_article(url, text):
        hints &= {Mark.POST, Mark.CONFIRM, _OTHER_METHOD}
    if _ROLE in hints and not _leads_on(url, text):
        hints.add(Mark.BUTTON)
    mark = next((mark for mark in reversed(Mark) if mark in hints), None)
    leads_back = f"{page.partition('?')[0]}/".startswith(f"{url.rstrip('/')}/")
    leads_back |= "#" in href or folded(text) in words.CANCELS
    return Mark.BUTTON if _OTHER_METHOD in hints or (mark and leads_back) else mark


def says_logout(text: str) -> bool:
    text = _ICON_FONT.sub("", text)
    is_exit_word = folded(_BESIDE_EXIT_WORD.sub("", text)) in words.EXIT_WORDS
    return is_exit_word or not words.LOGOUTS.isdisjoint(map(folded, _BESIDE_LOGOUT.split(text)))


@lru_cache(maxsize=8192)  # a site's pages share most of them
def _of_attribute(name: str, value: str) -> str | None:
    if name in _LABELS:
        return _of_label(value)
    if name in _NAMES:
        if not _MAY_NAME_ONE.search(value.lower()):
            return None
        spaced = "-".join(words_of(value.rpartition("/")[2]))
        if _LOGOUT_NAME.search(spaced):
            return Mark.LOGOUT
        return Mark.ICON if _ACTION_NAME.search(spaced) else None
    if "confirm" in name or (name == "onclick" and _ASKS.search(value)):
        return Mark.CONFIRM
    if name == "role":
        return _ROLE if value.lower() == "button" else None
    htmx = _HTMX.fullmatch(name)
    method = htmx[1] if htmx else value.lower() if _METHOD.fullmatch(name) else None
    if method in ("put", "patch", "delete"):
        return _OTHER_METHOD
    return Mark.POST if method == "post" else None


@lru_cache(maxsize=8192)
def _of_label(text: str) -> str | None:
    if len(text) > _LONGEST_LABEL:
        return None
    said = words_of(text)
    if _HAS_PARTS.search(text):
        is_logout, said = says_logout(text), words_of(_NAMED_OBJECT.sub("", text))
        if SORTIR in said and folded(_BESIDE_EXIT_WORD.sub("", text)) == SORTIR:
            return SORTIR
    elif (whole := "".join(said)) in _SECTIONS:
        return whole
    else:  # most labels, which need to be split into words only once
        is_logout = whole in words.LOGOUTS or whole in words.EXIT_WORDS
    if is_logout:
        return Mark.LOGOUT
    if not is_command(said, words.ALL_VERBS):
        is_about_one = said and said[-1] in words.CREDENTIALS  # a quick first test
        return Mark.BUTTON if is_about_one and changes_credential(said) else None
    if is_command(said, words.VERBS):
        return Mark.LABEL
    has_object = len(said) > 1 and said[0] not in words.OBJECTS and not said[-1].isdigit()
    return Mark.BUTTON if has_object or "".join(said) in words.VERBS_WITH_OBJECT else None


def _logs_out(word: str, url: str, page: str, language: str) -> bool:
    """Whether a link with this label is a logout. A section has its heading in its address."""
    if word == SORTIR and not (language.lower().startswith("ca") if language else is_catalan(page)):
        return False
    return word not in url.lower().partition("?")[0] or ends_as_logout(url, word)


def _is_article(url: str, text: str) -> bool:
    """Whether the link's text is only the title of an article, such as "Delete" in a manual."""
    title = title_in(url)
    return bool(title and text and (not title.islower() or folded(text) in folded(title)))


def _leads_on(url: str, text: str) -> bool:
    said = words_of(text)
    is_said = bool(said) and (said[0] in words.NAVIGATION or "".join(said) in words.NAVIGATION)
    return is_said or text.isdigit() or title_in(url) is not None
