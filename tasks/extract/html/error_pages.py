"""Recognise soft 404s, bot challenges, login pages and empty JavaScript shells.

These labels keep a page out of `documents`, so the page must have the notice and little else. An
article about 404 errors is not labelled. `tasks/changes/outages` finds other error pages by
comparing a site's responses, without relying on their wording.
"""

import re

from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.extract.html.metadata import Metadata
from nightcrawl.tasks.web.bot_checks import BLOCKER_MARKUP
from nightcrawl.tasks.web.session.login_page import is_login_page

_MAX_TEXT = 1000
_MAX_NOTICE = 300
_MAX_ADVICE = 100  # characters beside a notice, such as "Try the search box"
_PART_BREAK = re.compile(r"\s[-–—·»]\s|[|\n,，]|[.!?…]+(?:\s|$)|[。！]")

_NOT_FOUND = re.compile(
    r"(?:(?:http |error )*404(?: error)?\W*|error: )?(?:(?:page|file|product|article) )?not found"
    r"(?: \(?404\)?)?|(?:error|erreur|fehler|ошибка) 404|404 error"
    r"|(?:this|that|the) (?:requested )?(?:page|url)"
    r"(?: you(?: are|'re| were)? (?:looking for|requested))?"
    r" (?:(?:can(?:no|')t|could(?: not|n't)) be found|(?:does(?: not|n't)|no longer) exists?"
    r"|was not found(?: on this server)?|is no longer available)"
    r"|this (?:page|topic) does not exist (?:yet|anymore)"
    r"|we (?:can(?:no|')t|could(?: not|n't)) find (?:that|this|the) page(?: you.{0,25})?"
    r"|seite (?:wurde )?nicht gefunden|page (?:introuvable|non trouvée)"
    r"|página (?:no encontrada|não encontrada)|pagina (?:non trovata|niet gevonden)"
    r"|страница не найдена|(?:요청하신 )?페이지를 찾을 수 없습니다|존재하지 않는 페이지입니다"
    r"|(?:お探しの)?ページ[がは]見つかりません(?:でした)?|页面(?:不存在|未找到)|找不到(?:页面|網頁)"
)
_CHALLENGE = re.compile(
    r"checking (?:your browser(?: before .*)?|if the site connection is secure)"
    r"|(?:please )?(?:verify(?:ing)?|confirm|prove) (?:that )?you(?: are|'re) "
    r"(?:a human|human|not a (?:ro)?bot)(?: (?:by|to) .*)?"
    r"|(?:please )?(?:complete|solve) the (?:security check|captcha)(?: (?:to|below).*)?"
    r"|are you a (?:robot|human)|making sure you're not a bot|pardon our interruption"
    r"|enable javascript and cookies to continue|you have been blocked|request unsuccessful"
    r"|our systems have detected unusual traffic.*|robot check|ddos-guard"
)
# These are also titles of songs and help pages, so `_CHALLENGE_MARKUP` must match too.
_CHALLENGE_TITLE = re.compile(
    r"just a moment|attention required|access denied|security check|one more step|captcha"
    r"|human verification"
)
_CHALLENGE_MARKUP = re.compile(
    rb"cf[-_]chl|cf-browser-verification|cf-error|challenge-(?:form|platform)|cf-turnstile"
    rb"|g-recaptcha|h-captcha|edgesuite"
)
_LOGIN_DEMAND = re.compile(
    r"(?:please|you (?:must|need to|have to))(?: be)? (?:log|sign)(?:ged|ed)? ?in"
    r" to (?:continue|(?:view|see|access|read) th.*)|로그인이 필요(?:합니다|한 서비스입니다)"
)
_SCRIPT_DEMAND = re.compile(
    r"loading|(?:please |you need to )?(?:enable|turn on) javascript.*"
    r"|javascript (?:is required|is disabled|must be enabled).*"
    r"|this (?:app|application|site|website|page) (?:requires|needs) javascript.*"
)
_APP_MARKUP = re.compile(
    rb"""id=["']?(?:root|app|__next|__nuxt)["']?[^<>]{0,200}>\s*</|<app-root"""
)


def error_label(text: str, meta: Metadata, markup: bytes) -> Quality | None:
    """Return the label for an error page, or None for an ordinary page."""
    brief = len(text) <= _MAX_NOTICE
    if len(text) <= _MAX_TEXT and meta.is_missing:
        return Quality.SOFT_404
    if len(text) > _MAX_TEXT or (not brief and _reads_as_prose(text, meta)):
        return None
    labels = _parts(f"{meta.title or ''}\n{meta.heading or ''}")
    sentences = _parts(text)
    others = [part for part in sentences if part not in labels]

    def shows(notice: re.Pattern[str], leading: int) -> bool:
        """Whether the notice is in both headline and text, or in one with little other text."""
        places = _has(notice, labels), _has(notice, others[:leading])
        rest = sum(len(part) for part in others if not notice.fullmatch(part))
        return all(places) or (any(places) and rest <= _MAX_ADVICE and not meta.is_dated)

    is_titled = _has(_CHALLENGE_TITLE, labels) or _has(_CHALLENGE, labels + others[:1])
    is_blocked = (is_titled and _CHALLENGE_MARKUP.search(markup)) or shows(_CHALLENGE, 1)
    if is_blocked or (brief and BLOCKER_MARKUP.search(markup)):
        return Quality.CHALLENGE
    if shows(_NOT_FOUND, 2) or (sentences == ["404"] and "404" in labels):
        return Quality.SOFT_404
    if (meta.has_password and is_login_page(markup)) or shows(_LOGIN_DEMAND, 2):
        return Quality.LOGIN
    if meta.has_script and brief:
        content = [part for part in sentences if not _SCRIPT_DEMAND.fullmatch(part)]
        if not content or (set(content) <= set(labels) and _APP_MARKUP.search(markup)):
            return Quality.NEEDS_JAVASCRIPT
    return None


def _reads_as_prose(text: str, meta: Metadata) -> bool:
    return meta.is_dated or max(map(len, text.splitlines())) > _MAX_NOTICE


def _parts(text: str) -> list[str]:
    parts = _PART_BREAK.split(text.lower().replace("’", "'"))
    return [part.strip() for part in parts if part.strip()]


def _has(pattern: re.Pattern[str], parts: list[str]) -> bool:
    return any(map(pattern.fullmatch, parts))
