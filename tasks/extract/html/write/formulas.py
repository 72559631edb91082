"""Find the TeX in a page's text, and write MathML as its TeX source or else as (a+b)/c."""

import re

from nightcrawl.tasks.extract.html import generators
from nightcrawl.tasks.extract.html.tree import Element, contains

_ATOM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|\W|(?:sqrt)?\([^()]*\)")
_INVISIBLE = dict.fromkeys(range(0x2061, 0x2065), " ")  # function application, times and the like
_TEX_STYLE = re.compile(r"\{\\(?:display|text)style (.*)\}", re.S)
_TEX_SYNTAX = re.compile(r"[\\_^]")
_SCRIPTS = {"msup": "^", "msub": "_", "msubsup": "_^"}
_SCRIPTS |= {"mover": "^", "munder": "_", "munderover": "_^"}  # written as the three above
_ENVIRONMENTS = "equation|align|alignat|aligned|gather|multline|eqnarray|cases|[pbvBV]?matrix"
# A formula may not contain its own opening delimiter. That keeps the search linear in time.
_TEX_IN_TEXT = re.compile(
    rf"""
    \\\( (?:[^\\]|\\[^()])++ \\\)
    | \\\[ (?:[^\\]|\\[^][])++ \\\]
    | \\begin\{{({_ENVIRONMENTS})(\*?)\}} (?:(?!\\begin\{{\1).)*? \\end\{{\1\2\}}
    | (?<!\\) \$\$ (?=[^$]*[\\_^=]) (?:[^$\\]|\\.)++ \$\$
    | (?<![$\\]) \$ (?=[^$]*[\\_^]) (?!\s) (?:[^$\\]|\\.)++ (?<!\s) \$ (?![A-Za-z0-9_{{])
    """,
    re.VERBOSE | re.DOTALL,
)


def may_have_tex(text: str) -> bool:
    return "\\" in text or "$" in text


def split_tex(text: str) -> list[str]:
    """Split into alternating prose and formulas, with prose first and last. Delimiters stay."""
    parts, end = list[str](), 0
    for found in _TEX_IN_TEXT.finditer(text):
        parts += text[end : found.start()], found[0]
        end = found.end()
    return [*parts, text[end:]]


def is_one_formula(text: str) -> bool:
    return _TEX_IN_TEXT.fullmatch(text) is not None


def holds_tex(element: Element, text: str) -> bool:
    """Whether the element has a formula's class, and its `text` contains TeX syntax."""
    return bool(_TEX_SYNTAX.search(text) and generators.FORMULA.search(element.get("class", "")))


def formula(math: Element) -> tuple[str, bool]:
    """Return a <math> element as text, and whether Markdown must put that in a code span."""
    sources = (
        each.text for each in math.iter("annotation") if "tex" in each.get("encoding", "").lower()
    )
    tex = (next(sources, None) or math.get("alttext") or "").strip()
    styled = _TEX_STYLE.fullmatch(tex)
    if tex := styled[1] if styled else tex:
        return tex, True
    return _linear(math), contains(math, *_SCRIPTS)


def _linear(element: Element) -> str:
    tag = element.tag
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    text: str = (element.text or "").translate(_INVISIBLE)
    parts = list(map(_linear, element))
    match tag, parts:
        case "mfrac", [above, below] if element.get("linethickness", "").rstrip("ptxem") == "0":
            return f"{above} choose {below}"
        case "mfrac", [above, below]:
            return f"{_term(above)}/{_term(below)}"
        case "msqrt", _:
            return f"sqrt({text.strip()}{_row(element, parts)})"
        case "mroot", [base, index]:
            return f"{_term(base)}^(1/{_term(index)})"
        case _, [base, *scripts] if tag in _SCRIPTS and len(scripts) == len(_SCRIPTS[tag]):
            return _term(base) + "".join(map(str.__add__, _SCRIPTS[tag], map(_term, scripts)))
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "mtable", _:
            return f"[{'; '.join(parts)}]"
        case "mtr" | "mlabeledtr" | "mmultiscripts", _:
            return ", ".join(filter(None, parts))
        case "mspace", _:
            return " " + _row(element, parts)
    return (text if tag in ("mtext", "mo") else text.strip()) + _row(element, parts)


def _row(element: Element, parts: list[str]) -> str:
    """Join the parts, with a space where two terms would read as one: 2 1/2, x^2 y."""
    row: list[str] = []
    open_ended = False
    for child, part in zip(element, parts, strict=True):
        if not part:
            continue
        fraction = child.tag == "mfrac" or (len(child) == 1 and child[0].tag == "mfrac")
        if row and (part[0].isalnum() or part[0] in "(∑∏∫"):
            last = row[-1][-1]
            if open_ended or (last.isalnum() and (fraction or part[0].isdigit() or part[1:])):
                row.append(" ")
        row.append(part + (child.tail or "").strip())
        open_ended = len(child) > 0 and (part[-1].isalnum() or part[-1] == ")")
    return "".join(row)


def _term(written: str) -> str:
    written = written.strip()
    return written if not written or _ATOM.fullmatch(written) else f"({written})"
