"""Links that would end a session, or act in its user's name."""

import re
from urllib.parse import unquote

from nightcrawl.tasks.web.urls import origin_of

_WORDS = (
    r"(?:log|sign)[ _-]?(?:out|off)|abmelden|ausloggen|(?:se[ _-])?d[ée]connex?(?:ion|cter)"
    r"|cerrar[ _-]sesi[oó]n|salir|sair|esci|uitloggen|afmelden|wyloguj|выход|выйти"
    r"|로그아웃|ログアウト|退出(?:登录)?|登出|注销"
)
_IN_URL = re.compile(rf"[/=:?&;](?:(?:user|do|account|wp)[_-]?)?(?:{_WORDS})(?:$|[/.?&;=#])", re.I)
_AS_ANCHOR = re.compile(rf"\W*(?:{_WORDS})(?:\W*|\s*[(\[].*)", re.I)
# Only a link that changes something carries a token against forgery.
_TOKEN = re.compile(
    r"[?&;](?:sectok|_wpnonce|sesskey|\w*csrf\w*|authenticity_token)=[^&]|action=.*&token=[^&]",
    re.I,
)


def is_logout(url: str, anchor: str = "") -> bool:
    return bool(_IN_URL.search(unquote(url[len(origin_of(url)) :])) or _AS_ANCHOR.fullmatch(anchor))


def acts_on_session(url: str, anchor: str = "") -> bool:
    return is_logout(url, anchor) or bool(_TOKEN.search(url))
