"""A shop for the mock server. Change its `goods`, and its pages follow."""

import json
from dataclasses import dataclass
from html import escape

from tests.mockserver import Page


@dataclass
class Good:
    name: str
    price: str = "20.00"
    in_stock: bool = True
    quantity: int = 9  # shown only on its own page, as is the description
    description: str = "Made to last."


class Shop:
    """Its listing is plain HTML, and its items' pages have JSON-LD."""

    def __init__(self, size, per_page=4):
        self.goods = {f"A{n}": Good(f"Thing {n}") for n in range(size)}
        self.per_page = per_page
        self.advertises = self.shows_prices = self.publishes = True
        self.instead = {}  # pages by path, which replace the shop's own

    def __call__(self, request):
        return self.page(request.path)

    def page(self, path):
        if path in self.instead:
            return self.instead[path]
        if path.startswith("/shop"):
            return self._listing(int(path.partition("page=")[2] or 1))
        sku = path.rpartition("/")[2]
        return self._detail(sku) if sku in self.goods else Page("Not found", status=404)

    def _listing(self, number):
        start, skus = (number - 1) * self.per_page, list(self.goods)
        cards = "".join(map(self.card, skus[start : start + self.per_page]))
        total = f"<p>{len(skus):,} products</p>" if self.advertises else ""
        more = skus[start + self.per_page :]
        onward = f'<a rel="next" href="/shop?page={number + 1}">Next</a>' if more else ""
        return Page(f"<body><main>{total}<ul>{cards}</ul><div>{onward}</div></main>")

    def card(self, sku):
        good = self.goods[sku]
        price = f"<b>£{good.price}</b>" if self.shows_prices else ""
        icon = "" if good.in_stock else '<i class="icon-soldout"></i>'
        return f'<li><a href="/item/{sku}">{escape(good.name)}</a> {price}{icon}</li>'

    def _detail(self, sku):
        good = self.goods[sku]
        offer = {
            "price": good.price,
            "priceCurrency": "GBP",
            "availability": f"https://schema.org/{'InStock' if good.in_stock else 'OutOfStock'}",
            "inventoryLevel": {"value": good.quantity},
        }
        about = {"sku": sku, "name": good.name, "description": good.description, "offers": offer}
        data = json.dumps({"@type": "Product", **about}).replace("<", "\\u003c")
        script = f'<script type="application/ld+json">{data}</script>' if self.publishes else ""
        return Page(f"{script}<h1>{escape(good.name)}</h1><p>{escape(good.description)}</p>")
