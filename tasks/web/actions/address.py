"""Tell from a URL alone whether it is a logout or another action, such as delete or vote."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from nightcrawl.tasks.web.actions import words
from nightcrawl.tasks.web.actions.words import changes_credential, folded, is_command, words_of
from nightcrawl.tasks.web.urls.names import split

_SCRIPT = re.compile(r"\.(?:php\d?|as[phm]x?|jspa?|do|action|cgi|pl|cfm)$", re.I)
_PAGE_ENDING = re.compile(rf"{_SCRIPT.pattern}|\.(?:x?html?|json)$|;.*", re.I)
_FILE = re.compile(r"\.(?:m?js|css|map|svg|png|gif|jpe?g|webp|ico|woff2?|md)$", re.I)
_YEAR = re.compile(r"(?:19|20)\d\d")
_ID = re.compile(r"\d+|(?=.*\d)[\da-f-]{8,}|[A-Z]+-\d+")
_TOKEN = re.compile(
    r"(?<=[?&;])(?:[\w-]*(?:[cx]srf|nonce)[\w-]*|(?:_+|(?:authenticity|_*form|atl|security)_?)token"
    r"|__RequestVerificationToken|sectok|sesskey|sesc|formhash|form_key|my_post_key"
    r"|[\da-f]{32}(?==1\b))=[^&]+",  # Joomla's token is the parameter's name
    re.I,
)
_TOKEN_OF_AN_ACTION = re.compile(r"[?&;]action=.*&(token=[^&]+)")
_LOGOUT_ROUTE = re.compile(r"(?:user|do|account|wp|member|customer|auth|admin|sso)-?logout", re.I)
_LOGOUT_ENDING = re.compile(r"(?:_(?:log|sign)_?|Log|Sign)(?i:out|off)$")
_SHORT_FOLDER = re.compile(r".{0,2}|[a-z]{2}[_-][a-z]{2}")  # none, a language or a version
_CATALAN = re.compile(
    r"\w+://(?:ca\.|[^/]*\.(?:cat|ad)(?:[:/]|$)|[^/]*/ca(?:[_-]es)?(?:/(?!fr\b|en\b)|$))"
    r"|.*[?&](?:lang|locale|idioma)=ca\b",
    re.I,
)
SORTIR = "sortir"  # a logout in Catalan, and in French the section on going out


class ActionHint(NamedTuple):
    part: str  # of the URL, as it is written
    is_logout: bool = False


def action_in(url: str) -> ActionHint | None:
    """The part of the URL that names a logout, or else a part that names another action."""
    segments, pairs = split(url)
    if segments and _FILE.search(segments[-1]):
        segments.pop()
    elif not pairs and title_in(url):
        return None
    has_id = any(
        "token" in name or (_ID.fullmatch(value) and folded(name) not in words.PAGING_PARAMETERS)
        for name, value in pairs
    )
    hints = list(_in_path(segments, has_id=has_id))
    if SORTIR in url.lower() and is_catalan(url) and ends_as_logout(url, SORTIR):
        hints.append(ActionHint(segments[-1], is_logout=True))
    for name, value in pairs:
        hints += _in_parameter(name, value, has_id=has_id)
    return max(hints, key=lambda hint: hint.is_logout, default=None)


def token_in(url: str) -> ActionHint | None:
    """A CSRF token in the URL. Only links that change something carry one."""
    if found := _TOKEN.search(url):
        return ActionHint(found[0])
    return ActionHint(found[1]) if (found := _TOKEN_OF_AN_ACTION.search(url)) else None


def title_in(url: str) -> str | None:
    """The name of an article or a manual's page, such as /wiki/Delete or /docs/sql/delete."""
    segments, pairs = split(url)
    if not segments:
        return None
    *folders, name = map(unquote, segments)
    if pairs:
        [(key, value), *more] = pairs
        is_wiki = (name, key) in (("doku.php", "id"), ("index.php", "title")) and not more
        return title if is_wiki and ":" not in (title := unquote_plus(value)) else None
    if not folders or ":" in name or _SCRIPT.search(name) or any(map(_is_id, (*folders, name))):
        return None
    is_article = folders[-1].lower() in words.ARTICLE_FOLDERS or folders[-1] == "index.php"
    is_manual = not words.MANUAL_FOLDERS.isdisjoint(map(str.lower, folders))
    # An application may be mounted at /wiki/ or /docs/, with its own /logout.
    is_route = name.islower() and len(folders) == 1 and _is_logout(name)
    is_route |= name.islower() and folders[-1] == "index.php"
    return _PAGE_ENDING.sub("", name) if (is_article or is_manual) and not is_route else None


def is_catalan(url: str) -> bool:
    return bool(_CATALAN.match(url))


def ends_as_logout(url: str, word: str) -> bool:
    """Whether the path ends with this word, at a place where a logout would stand."""
    *before, name = [unquote(segment) for segment in split(url)[0]] or [""]
    return folded(_PAGE_ENDING.sub("", name)) == word and _is_route(before, name)


def _in_path(segments: list[str], *, has_id: bool) -> Iterator[ActionHint]:
    names = [unquote(segment) for segment in segments]
    for place, name in enumerate(names):
        said = words_of(_PAGE_ENDING.sub("", name))
        before, after = names[:place], names[place + 1 :]
        verbs = _verbs_between(before, after, has_id=has_id)
        # Hyphens join the words of a title, as in /questions/7/remove-duplicates.
        is_code = "-" not in name and len(said) <= 3 and not _is_title_case(name)
        is_code &= verbs is not words.VERBS or bool(_SCRIPT.search(name))
        is_last = all(_is_id(segment) or not segment for segment in after)
        is_logout = _is_logout(name) and _is_logout(name, frozenset())  # wherever it stands
        is_action = is_command(said, verbs) or (is_code and _has_verb(said, words.VERBS))
        if is_logout or (is_last and _is_logout_under(before, name, said)):
            yield ActionHint(segments[place], is_logout=True)
        elif is_action or (is_last and _is_verb_and_object(before, said, has_id or any(after))):
            yield ActionHint(segments[place])


def _is_verb_and_object(before: list[str], said: list[str], has_id: bool) -> bool:
    """Whether a path's last words are a command, and not the title of a page about one."""
    if not said or words.VERBS_WITH_OBJECT.isdisjoint(said) or _holds_titles(before):
        return False
    folder = before[-1].lower() if before else ""
    if changes_credential(said if said[1:] else words_of(folder) + said):
        return True
    verb, *rest = said
    if verb not in words.VERBS_WITH_OBJECT or not 1 <= len(rest) <= 3:
        return False
    is_personal = folder in words.ACCOUNT_FOLDERS
    if words.OBJECTS.issuperset(rest):  # /clear-cache, but not /start/create-project
        return has_id or (_is_route(before, "") and verb != "buy")  # /buy-tickets lists prices
    if not words.FUNCTION_WORDS.isdisjoint(rest):
        return False
    if has_id:  # /revoke-grant/3
        return is_personal or (len(rest) == 1 and _is_route(before, ""))
    return is_personal and rest[-1] in words.OBJECTS  # /settings/unlink-github-account


def _holds_titles(folders: list[str]) -> bool:
    return any(name.lower() in words.TITLE_FOLDERS or _YEAR.fullmatch(name) for name in folders)


def _verbs_between(before: list[str], after: list[str], *, has_id: bool) -> frozenset[str]:
    """The verbs that count as an action between these path segments, which may be its object."""
    if after:  # /like/7, /follow/alice
        has_object = _is_id(after[0]) or not (before or after[1:])
    elif before and _is_id(before[-1]):
        return words.ALL_VERBS
    else:  # /vote?id=7, /cart/add, /users/alice/follow
        has_object = has_id or not words.OBJECTS.isdisjoint(map(str.lower, before[-2:]))
    return words.VERBS_WITH_OBJECT if has_object else words.VERBS


def _in_parameter(name: str, value: str, *, has_id: bool) -> Iterator[ActionHint]:
    key, text = folded(unquote_plus(name)), unquote_plus(value)
    if key in words.RETURN_PARAMETERS or text in ("0", "false"):
        return
    if _is_logout(name):
        yield ActionHint(name, is_logout=True)
    elif is_command(words_of(name), words.VERBS_WITH_OBJECT) or changes_credential(words_of(name)):
        yield ActionHint(name)
    elif "/" in text:  # a route, as in index.php?r=post/delete
        if key not in ("id", "title") and "://" not in text:
            yield from (
                hint._replace(part=value) for hint in _in_path(text.split("/"), has_id=has_id)
            )
    elif key in words.NAMING_PARAMETERS:
        if key == "title" and ":" in text and _is_logout(text):  # MediaWiki's Special:UserLogout
            yield ActionHint(value, is_logout=True)
    elif _is_logout(text):
        yield ActionHint(value, is_logout=True)
    elif is_command(said := words_of(text), words.VERBS) or (
        key in words.ACTION_PARAMETERS and _has_verb(said, words.ALL_VERBS)
    ):
        yield ActionHint(value)


def _is_logout_under(before: list[str], name: str, said: list[str]) -> bool:
    """Whether a path's last name is a logout because of the folders that it stands under."""
    folder = folded(before[-1]) if before else ""
    if said == [SORTIR]:
        return folder in words.ACCOUNT_FOLDERS
    if _is_logout(name):
        is_topic = _is_logout(name, words.EXIT_TOPICS) or _holds_titles(before)
        return _is_route(before, name) or not is_topic
    pair = [folder, *said] if len(said) == 1 else said  # /session/end, /sesion/cerrar, /sign/out
    is_logout = len(pair) == 2 and any(
        one + other in words.LOGOUTS or (one in words.SESSIONS and other in words.ENDINGS)
        for one, other in (pair, pair[::-1])
    )
    return is_logout and not _holds_titles(before)


def _is_route(before: list[str], name: str) -> bool:
    """Whether a name stands where an application keeps its own routes: in /akun/, not /surat/."""
    folder = before[-1].lower() if before else ""
    is_own = folder in words.ACCOUNT_FOLDERS or folder.endswith(words.APPLICATION_FOLDERS)
    is_script = any(map(_SCRIPT.search, (folder, name)))
    return is_own or is_script or ":" in name or bool(_SHORT_FOLDER.fullmatch(folder))


@lru_cache(maxsize=4096)  # a site's URLs share their folders
def _is_logout(name: str, exit_words: frozenset[str] = words.EXIT_WORDS) -> bool:
    name = re.split(r"[:.!]", _PAGE_ENDING.sub("", name))[-1]  # Special:Logout, user.logout
    is_code = "-" not in name and " " not in name and not _is_title_case(name)
    if _LOGOUT_ROUTE.fullmatch(name) or (is_code and _LOGOUT_ENDING.search(name)):
        return True
    said = words_of(name)
    return is_command(said, words.LOGOUTS) or is_command(said, exit_words)


def _has_verb(said: list[str], verbs: frozenset[str]) -> bool:
    """As in `remove_watcher`, `bulkDelete` and `deletepost`."""
    if not said:
        return False
    whole = "".join(said)
    joined = (whole[:cut] in verbs and whole[cut:] in words.OBJECTS for cut in range(3, 13))
    return said[0] in verbs or said[-1] in verbs or any(joined)


def _is_id(segment: str) -> bool:
    return bool(_ID.fullmatch(segment)) and not _YEAR.fullmatch(segment)


def _is_title_case(name: str) -> bool:
    return name[:1].isupper() and ("_" in name or " " in name)
