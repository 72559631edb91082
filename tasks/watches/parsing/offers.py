"""Read a product's schema.org offers, and choose the one that an ordinary buyer gets."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from turbohtml import Element

from nightcrawl.tasks.watches.parsing.amounts import money
from nightcrawl.tasks.watches.parsing.currencies import code_of, decimals_of
from nightcrawl.tasks.watches.parsing.nodes import Raw, each, element_of, number, plain
from nightcrawl.tasks.watches.parsing.stock import Availability, availability_in
from nightcrawl.tasks.watches.parsing.words import says

Nodes = Callable[[Any], list[Raw]]  # the nodes in a property's value, with references resolved

_FORMER = re.compile("List|Strike|SRP|RegularPrice")
# A price with one of these applies only to some buyers, or is only a part of the price.
_RESTRICTIONS = ("validForMemberTier", "eligibleCustomerType", "membershipPointsEarned")
_PARTIAL = re.compile("Invoice|MinimumAdvertised|Installment|Downpayment|Charge|Fee")
# A price with one of these is paid more than once, or is not for buying the item.
_TERMS = ("leaseLength", "billingDuration", "billingIncrement", "billingStart")
_NO_SALE = re.compile("Subscription|Lease|Repair|Maintain|Dispose|Buy$")
_PERIODS = {"HUR", "DAY", "WEE", "MON", "ANN"}  # UN/CEFACT codes
_NOT_NEW = re.compile("used|refurbished|damaged", re.I)
# An offer takes these from the AggregateOffer around it.
_INHERITED = ("priceCurrency", "availability", "itemCondition", "businessFunction", "url")
_MAX_DEPTH = 4


@dataclass(frozen=True, slots=True)
class Offer:
    values: Raw  # by the names of a watch's fields
    amount: Decimal | None
    product: Raw
    element: Element | None  # its place in the page, if it is microdata
    is_conditional: bool
    is_lapsed: bool  # or not yet valid
    is_used: bool
    ceiling: Decimal | None  # the top of its range, if `amount` is only the bottom

    @property
    def currency(self) -> str | None:
        return code_of(str(self.values["currency"] or ""))

    def yields_to(self, shown: Decimal) -> bool:
        """Whether a price that the page shows is more likely to be right than this one."""
        if self.amount and self.ceiling:
            return self.amount <= shown <= self.ceiling
        return self.is_conditional or self.is_lapsed

    @property
    def is_in_doubt(self) -> bool:
        return self.is_conditional or self.is_lapsed or self.ceiling is not None


def offers_of(product: Raw, nodes: Nodes, today: date) -> Iterator[Offer]:
    inherited = {"itemCondition": product.get("itemCondition")}
    for offer in _flattened(nodes(product.get("offers")), inherited, nodes, 0):
        yield _read(offer, product, nodes, today)


def best_of(offers: list[Offer], preferred: Callable[[list[Offer]], str | None]) -> Offer | None:
    """The cheapest offer of a new item that can be bought. Prices compare only in one currency."""

    def kind(offer: Offer) -> tuple[bool, ...]:
        return not offer.amount, offer.is_conditional, offer.is_lapsed, offer.is_used

    def rank(offer: Offer) -> tuple[bool, bool, Decimal]:
        gone = availability_in(str(offer.values["availability"])) is Availability.SOLD_OUT
        return offer.ceiling is not None, gone, offer.amount or Decimal(0)

    best_kind = min(map(kind, offers), default=None)
    offers = [offer for offer in offers if kind(offer) == best_kind]
    currencies = Counter(offer.currency for offer in offers if offer.currency)
    if len(currencies) > 1:
        currency = preferred(offers) or currencies.most_common(1)[0][0]
        offers = [offer for offer in offers if offer.currency == currency]
    return min(offers, key=rank, default=None)


def price_in(value: Any, currency: Any) -> Any:
    """A currency with no cents has no decimals, so "19.990" pesos has a thousands separator."""
    written = plain(value)
    is_grouped = isinstance(written, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", written)
    if is_grouped and decimals_of(str(currency)) == 0:
        return Decimal(written.replace(".", ""))
    return number(written)


def _flattened(offers: list[Raw], outer: Raw, nodes: Nodes, depth: int) -> Iterator[Raw]:
    for given in offers:
        offer = outer | {name: value for name, value in given.items() if each(value)}
        inherited = {name: offer[name] for name in _INHERITED if name in offer}
        inner = nodes(given.get("offers")) if depth < _MAX_DEPTH else []
        found = list(_flattened(inner, inherited, nodes, depth + 1))
        prices = ("price", "lowPrice", "priceSpecification")
        has_prices = any(name in one for one in found for name in prices)
        yield from found if has_prices else [offer | one for one in found] or [offer]


def _read(offer: Raw, product: Raw, nodes: Nodes, today: date) -> Offer:
    specified = nodes(offer.get("priceSpecification"))
    was = [one for one in specified if _FORMER.search(str(one.get("priceType")))]

    def rank(one: Raw) -> tuple[bool, ...]:
        is_sale = "Sale" in str(one.get("priceType"))
        flaws = _is_conditional(one, nodes), _is_lapsed(one, today)
        return *flaws, "referenceQuantity" in one, not is_sale

    current = sorted((one for one in specified if not any(one is old for old in was)), key=rank)
    now = current[0] if current else {}
    stated = next(
        (offer[n] for n in ("price", "lowPrice") if plain(offer.get(n)) is not None), None
    )
    # The offer's own price may only repeat that of a lease or of a sale that has ended.
    repeated = [one for one in current if _amount(one.get("price")) == _amount(stated)]
    source = now if stated is None else next(iter(repeated), {})
    if source is not now and repeated and rank(source)[:2] > rank(now)[:2]:
        source = now
    written = stated if _is_restricted(source, nodes) else source.get("price", stated)
    currencies = (one.get("priceCurrency") for one in (source, offer, now, *was))
    currency = plain(next(filter(None, currencies), None))
    price = price_in(written, currency)
    amount, ceiling = money(price)[0], money(price_in(offer.get("highPrice"), currency))[0]
    is_range = "price" not in offer and amount and ceiling and ceiling > amount
    values = {
        "url": plain(offer.get("url")),
        "price": price,
        "list_price": price_in(was[0].get("price"), currency) if was else None,
        "currency": currency,
        "availability": plain(offer.get("availability")),
        "quantity": plain(offer.get("inventoryLevel")),
    }
    return Offer(
        values,
        amount,
        product,
        element_of(offer),
        is_conditional=_is_conditional(offer, nodes) or _is_conditional(source, nodes),
        is_lapsed=_is_lapsed(offer, today) or _is_lapsed(source, today),
        is_used=_is_used(offer, nodes),
        ceiling=ceiling if is_range else None,
    )


def _amount(value: Any) -> Decimal | None:
    return money(number(value))[0]


def _is_conditional(node: Raw, nodes: Nodes) -> bool:
    units = (one.get("unitCode") for one in (node, *nodes(node.get("referenceQuantity"))))
    return (
        _is_restricted(node, nodes)
        or any(map(node.get, _TERMS))
        or bool(_NO_SALE.search(_kinds(node)))
        or any(str(plain(unit)) in _PERIODS for unit in units)
        or says(str(plain(node.get("unitText")) or ""), "period")
    )


def _is_restricted(node: Raw, nodes: Nodes) -> bool:
    least = (_amount(one.get("minValue")) for one in nodes(node.get("eligibleQuantity")))
    in_bulk = any((count or 0) > 1 for count in least)
    return in_bulk or any(map(node.get, _RESTRICTIONS)) or bool(_PARTIAL.search(_kinds(node)))


def _kinds(node: Raw) -> str:
    names = ("@type", "priceType", "priceComponentType", "businessFunction")
    return " ".join(str(plain(node.get(name))) for name in names)


def _is_lapsed(node: Raw, today: date) -> bool:
    def days(*names: str) -> list[str]:
        found = (re.match(r"\d{4}-\d\d-\d\d", str(plain(node.get(name)))) for name in names)
        return [day[0] for day in found if day]

    ended = any(day < today.isoformat() for day in days("priceValidUntil", "validThrough"))
    return ended or any(day > today.isoformat() for day in days("validFrom"))


def _is_used(offer: Raw, nodes: Nodes) -> bool:
    stated = (one.get("itemCondition") for one in (*nodes(offer.get("itemOffered")), offer))
    condition = str(plain(next(filter(None, stated), None)) or "")
    if _NOT_NEW.search(condition) or says(condition, "used"):
        return True
    labels = (str(plain(offer.get(name)) or "") for name in ("name", "description"))
    return any(len(label) < 60 and says(label, "used") for label in labels)
