"""The equations of Word and PowerPoint (Office Math, ECMA-376 part 1, 22.1) as plain text."""

import re

from lxml import etree

M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_FORMULAS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "rad": "{deg}√{e}",
    "limLow": "{e}_{lim}",
    "func": "{fName} {e}",
}


def linear(node: etree._Element) -> str:
    """A formula on one line: (a+b)/2, x^2."""
    kind = etree.QName(node).localname
    if kind == "t":
        return node.text or ""
    if kind == "del":
        return ""
    children = [
        (name, linear(child))
        for child in node.iterchildren(etree.Element)
        if not (name := etree.QName(child).localname).endswith("Pr")
    ]
    terms = dict.fromkeys(("num", "den", "e", "sub", "sup", "deg", "lim", "fName"), "")
    terms |= {name: _term(text) for name, text in children}

    def sign(name: str, default: str) -> str:
        given = node.find(f"{M}{kind}Pr/{M}{name}")
        return default if given is None else str(given.get(f"{M}val", ""))

    texts = [text for _, text in children]
    match kind:
        case "d":
            return sign("begChr", "(") + sign("sepChr", "|").join(texts) + sign("endChr", ")")
        case "nary":
            limits = (f"{mark}{terms[n]}" for mark, n in (("_", "sub"), ("^", "sup")) if terms[n])
            return f"{sign('chr', '∫')}{''.join(limits)} {terms['e']}"
        case "acc":
            return terms["e"] + sign("chr", "\u0302")
        case "m" | "mr" | "eqArr":
            return (", " if kind == "mr" else "; ").join(texts)
    return f" {_FORMULAS[kind].format_map(terms)} " if kind in _FORMULAS else "".join(texts)


def _term(text: str) -> str:
    text = text.strip()
    return text if re.fullmatch(r"[\d.]*|[^\W\d]+|\([^()]*\)", text) else f"({text})"
