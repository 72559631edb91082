"""Tell where a secret that is an ordinary word is echoed, and where it is only that word.

To redact it in prose would lose text, and the gaps would give the word away. An echo shows itself
by a label: the name of the secret's field, the user's name, or a word for "password".
"""

import html
import re
from functools import lru_cache
from urllib.parse import unquote

from nightcrawl.tasks.web.session.secrets import Secret

_REACH = 400  # bytes; the markup between two cells of a table can be long
_ESCAPE = re.compile(r"\\+(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|([nrt])|(?=\W))")
_PASSWORD = (
    r"(?:passw(?:or)?[dt]|pass(?:phrase|code)|(?<![a-z])(?:pass|pwd?|pin)|kennwort|wachtwoord"
    r"|mot de passe|contraseña|senha|parola|hasło|heslo|jelszó|lösenord|salasana|şifre|kata sandi"
    r"|mật khẩu|пароль|كلمة المرور|رمز عبور|密码|密碼|パスワード|비밀번호)(?:\d|[_-]?confirm\w*)?"
)
_TOKEN = r"token|secret|api[_-]?key|session(?:[_-]?id)?"
# What may stand between a label and its value: `": ["`, `"]=> string(7) "`, `", "value": "`.
_GAP = r"(?P<gap>(?:\W|\b(?:value|is|string\(\d+\))(?!\w))*)\Z"
_ASSIGNS = re.compile(r"[:=]|\bis\b")
_SEPARATES = re.compile(r"""[>"'|\t\n]""")
_GOES_ON = re.compile(r"[ -]\w")
_TAG = re.compile(r"<(?:textarea\b[^<>]*?\bname=([^\s<>]+))?[^<>]*>")
_ELEMENT_NAME = re.compile(r"<([\w:-]+)>\s*(?:<!\[CDATA\[)?\Z")
_INPUT_VALUE = re.compile(r"""<input\b([^<>]*)\bvalue\s*=\s*["']?\Z""", re.I)
_INPUT_NAME = re.compile(r"""\b(?:type|name|id)\s*=\s*["']?([^\s"']+)""", re.I)


def unescaped(data: bytes) -> str:
    """Without the escapes of URLs, HTML, JSON and JavaScript."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(code, 16)) if (code := escape[1] or escape[2]) else "\n" * bool(escape[3])

    text = _ESCAPE.sub(character, data.decode(errors="replace"))
    return html.unescape(unquote(unquote(text)))


def is_echo(found: re.Match[bytes], secret: Secret) -> bool:
    before = unescaped(found.string[max(0, found.start() - _REACH) : found.start()])
    after = unescaped(found.string[found.end() : found.end() + _REACH])
    if field := _INPUT_VALUE.search(before):
        names = _INPUT_NAME.findall(f"{field[1]} {after.partition('>')[0]}")
    else:
        names = _ELEMENT_NAME.findall(before)
    if any(map(_label(secret).search, names)):
        return True
    text = _TAG.sub(lambda tag: f"{tag[1] or ''}>", before)
    if not (label := _label(secret).search(text)):
        return before.lower().endswith("bearer ")
    if (gap := label["gap"]).endswith("/"):  # a path follows
        return False
    return bool(_ASSIGNS.search(gap) or (_SEPARATES.search(gap) and not _GOES_ON.match(after)))


@lru_cache(maxsize=64)
def _label(secret: Secret) -> re.Pattern[str]:
    own = (rf"(?<![^\W_]){re.escape(one)}" for one in (secret.name, *secret.labels) if one)
    return re.compile(f"(?:{'|'.join([_TOKEN if secret.name else _PASSWORD, *own])}){_GAP}", re.I)
