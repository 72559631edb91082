"""An item as its page or its card shows it, for shops whose structured data says too little."""

from decimal import Decimal
from functools import cached_property
from typing import Any

from turbohtml import Element

from nightcrawl.tasks.watches.parsing.amounts import money
from nightcrawl.tasks.watches.parsing.cards import ancestors
from nightcrawl.tasks.watches.parsing.regions import Regions
from nightcrawl.tasks.watches.parsing.shown_price import ShownPrice, price_on_card, price_on_page
from nightcrawl.tasks.watches.parsing.shown_stock import ShownStock, buy_buttons, stock_shown
from nightcrawl.tasks.web.dom import contains
from nightcrawl.tasks.web.selector import text_of

_SURE = 3.0  # the score of a price that shows a page to be an item's, even with no buy button
_MOST_BUTTONS = 4


class VisibleItem:
    def __init__(self, regions: Regions, separator: str | None = None) -> None:
        self._regions, self._separator = regions, separator

    @cached_property
    def price(self) -> ShownPrice | None:
        return price_on_page(self._regions, self._separator)

    def crosses_out(self, amount: Decimal) -> bool:
        struck = self._regions.root.select("del, s, strike, [class*=strike], [class*=line-through]")
        same = (one for one in struck[:20] if money(text_of(one), self._separator)[0] == amount)
        return not all(map(self._regions.is_elsewhere, same))

    def stock(self, price: ShownPrice | None) -> ShownStock:
        """Words on stock are looked for near the heading, and near the `price` if there is one."""
        return stock_shown(self._regions, self._buttons, price.at if price else None)

    def is_item(self, cards: list[Element]) -> bool:
        """Whether the page sells one item outside these `cards`, which are a listing's entries."""
        others = {card for card in cards if not contains(card, "h1")}

        def is_apart(node: Element) -> bool:
            return others.isdisjoint(ancestors(node))

        buttons, best = list(filter(is_apart, self._buttons)), self.price
        if best and is_apart(best.node):
            return len(buttons) <= _MOST_BUTTONS and (bool(buttons) or best.score >= _SURE)
        return self._regions.heading is not None and 0 < len(buttons) == len(self._buttons) <= 2

    @cached_property
    def _buttons(self) -> list[Element]:
        return buy_buttons(self._regions)


def read_card(card: Element, separator: str | None) -> dict[str, Any]:
    """The price, currency and availability that a listing's card shows."""
    regions = Regions(card)
    price = price_on_card(regions, separator)
    stock = stock_shown(regions, buy_buttons(regions), price.at if price else 0)
    priced = {"price": price.amount, "currency": price.sign} if price else {}
    return priced | {"availability": stock.availability}
