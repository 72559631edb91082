"""Read an item's availability from text in several languages. Unclear text gives None."""

import re
from enum import StrEnum


class Availability(StrEnum):
    IN_STOCK = "in_stock"
    SOLD_OUT = "sold_out"
    PREORDER = "preorder"


_CLAUSES = re.compile(r"[.,;:!|()\n。、，]| [-–—] | but | aber | mais ")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PREORDER = re.compile(
    r"pre ?(?:order|sale)|back ?order|made ?to ?order|available for order|vorbestell"
    r"|précommande|preventa|preordin|예약|予約|预售"
)
_OUT = re.compile(
    r"out ?of ?stock|sold ?out|discontinued|unavailable|no ?stock|^oos$|^no longer|\b0 (?:in|left)"
    r"|ausverkauft|vergriffen|épuisée?|rupture|indispon[ií]\w+|agotad|sin (?:stock|existencias)"
    r"|esaurit|esgotad|uitverkocht|niedostępn|wyprzedan|slutsåld|udsolgt|распродан"
    r"|품절|매진|재고\S? ?없|(?:구매|주문) ?불가|판매 ?(?:중지|중단|종료)|売り?切|完売|販売終了"
    r"|在庫[がは]?(?:なし|切れ|ありません)|[缺无無][货貨]|没有货|售罄"
)
_IN = re.compile(
    r"\b(?:in ?stock|available|limited ?availability|(?:online|in ?store) ?only|left|add ?to|buy"
    r"|(?:auf|am) lager|verfügbar|lieferbar|vorrätig|en stock|dispon[ií](?:ble|bile|vel)s?"
    r"|em estoque|op voorraad|leverbaar|dostępn\w+|[ip]å? lager|skladem|в наличии)\b"
    r"|재고\S? ?있|구매|판매 ?중|在庫(?:あり|有)|有[货貨]"
)
_NEGATION_BEFORE = re.compile(
    r"(?:\b(?:not|no|none|never|nothing|cannot|nicht|kein\w*|non|pas|plus|niet|geen|não|nie|brak"
    r"|ikke|inte|ej|není|не|нет)|n['’]t)(?: +\S+){0,3} *$"
)
_NEGATION_AFTER = re.compile(r"\S{0,2} ?(?:아님|아닙|아니|해제|ではありません|ではない)| +no$")
# With these words, a clause is about another time or is a question.
_HYPOTHETICAL = re.compile(
    r"\b(?:when|if|once|soon|will|expected|notify|alert|check|from|until|sobald|wenn|bald|ab"
    r"|bientôt|dès|cuando|pronto)\b|\bon \d|\?|알림|예정"
)
_NEARLY = re.compile(r"\b(?:almost|nearly|fast|presque|casi)\s*$|임박")


def availability_in(said: str) -> Availability | None:
    """The availability that the text's clauses state, or None if they disagree."""
    text = re.sub(r"^\S*schema\.org/|^schema:", "", said.strip())
    text = re.sub(r"[_\s]+|(?<=\w)-(?=\w)", " ", _CAMEL_CASE.sub(" ", text)).lower()
    text = re.sub(r"(\w) ?: ?(no|0)$", r"\1 no", text)
    verdicts = {_of_clause(clause.strip()) for clause in _CLAUSES.split(text)} - {None}
    if Availability.PREORDER in verdicts:
        return Availability.PREORDER
    return verdicts.pop() if len(verdicts) == 1 else None


def _of_clause(clause: str) -> Availability | None:
    def is_negated(found: re.Match[str]) -> bool:
        before, after = clause[: found.start()], clause[found.end() :]
        return bool(_NEGATION_BEFORE.search(before) or _NEGATION_AFTER.match(after))

    if found := _PREORDER.search(clause):
        return None if is_negated(found) else Availability.PREORDER
    if found := _OUT.search(clause):
        if found[0] == "no longer" and (later := _OUT.search(clause, found.end())):
            found = later
        is_left = is_negated(found) or _NEARLY.search(clause[: found.start()]) or "임박" in clause
        return Availability.IN_STOCK if is_left else Availability.SOLD_OUT
    if not (found := _IN.search(clause)):
        return None
    if is_negated(found):
        return Availability.SOLD_OUT
    return None if _HYPOTHETICAL.search(clause) else Availability.IN_STOCK
