"""The word lists of words.toml, and how text is normalised to look it up in them."""

import re
import tomllib
import unicodedata
from pathlib import Path

_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u0655\u200c-\u200f\ufe0f]")
_PLAIN_LETTERS = str.maketrans("ıłđøə", "ildoe")
_CAMEL_CASE = re.compile(r"[A-Z](?<=[a-z].)")  # a capital after a small letter
# `\w` lacks the vowel signs of Indic scripts and Thai, and the voicing marks of kana.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0e7f\u3099\u309a])+")
_ASCII_WORD = re.compile("[a-z0-9]+")  # the same for ASCII, and quicker


def words_of(text: str) -> list[str]:
    """The same for `Wyloguj się`, `wyloguj-sie` and `wylogujSie`."""
    text = _CAMEL_CASE.sub(lambda capital: f" {capital[0]}", text).casefold()
    if text.isascii():
        return _ASCII_WORD.findall(text)
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_PLAIN_LETTERS)
    return _WORD.findall(text)


def folded(text: str) -> str:
    return "".join(words_of(text))


_TABLE = {
    kind: frozenset(folded(phrase) for row in rows.values() for phrase in row.split(","))
    for kind, rows in tomllib.loads(
        Path(__file__).with_name("words.toml").read_text("utf-8")
    ).items()
}
LOGOUTS = _TABLE["logout"]
EXIT_TOPICS = _TABLE["exit_topic"]
EXIT_WORDS = _TABLE["exit_word"] | EXIT_TOPICS
SESSIONS = _TABLE["session"]
ENDINGS = _TABLE["ending"]
ACCOUNT_FOLDERS = _TABLE["account_folder"] | SESSIONS
APPLICATION_FOLDERS = tuple(_TABLE["application_folder"])
CANCELS = _TABLE["cancel"]
# Each of these three includes the one before.
VERBS = _TABLE["verb"] | CANCELS
VERBS_WITH_OBJECT = VERBS | _TABLE["verb_with_object"]
ALL_VERBS = VERBS_WITH_OBJECT | _TABLE["verb_after_object"]
OBJECTS = _TABLE["object"] | {f"{name}s" for name in _TABLE["object"]}
CREDENTIALS = _TABLE["credential"] | {f"{name}s" for name in _TABLE["credential"]}
FUNCTION_WORDS = _TABLE["function_word"]
NAVIGATION = _TABLE["navigation"]
MANUAL_FOLDERS = _TABLE["manual_folder"]
ARTICLE_FOLDERS = _TABLE["article_folder"]
TITLE_FOLDERS = MANUAL_FOLDERS | ARTICLE_FOLDERS | _TABLE["thread_folder"]
ACTION_PARAMETERS = _TABLE["action_parameter"]
NAMING_PARAMETERS = _TABLE["naming_parameter"]
PAGING_PARAMETERS = _TABLE["paging_parameter"]
RETURN_PARAMETERS = _TABLE["return_parameter"]


def is_command(words: list[str], verbs: frozenset[str]) -> bool:
    """Whether the words are one of the verbs, with at most an object or a number beside it."""
    rest = "".join([word for word in words if word not in OBJECTS and not word.isdigit()])
    return rest in verbs or "".join(words) in verbs


def changes_credential(words: list[str]) -> bool:
    """As in `reset-api-key`, `api-key-reset` and `regenerar-clave-api`."""
    if CREDENTIALS.isdisjoint(words) or not FUNCTION_WORDS.isdisjoint(words):
        return False
    first, *rest = [word for word in words if word != "api"]
    if not 1 <= len(rest) <= 3:
        return False
    if first in VERBS_WITH_OBJECT:
        return rest[-1] in CREDENTIALS
    return rest[-1] in VERBS_WITH_OBJECT and [first, *rest][-2] in CREDENTIALS
