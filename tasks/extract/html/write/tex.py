"""Find the TeX that a page leaves in its text for MathJax or KaTeX to typeset."""

import re

_ENVIRONMENTS = "equation|align|alignat|aligned|gather|multline|eqnarray|cases|[pbvBV]?matrix"
# A formula may not contain its own opening delimiter. That keeps the search linear in time.
_FORMULA = re.compile(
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


def split(text: str) -> list[str]:
    """Split into alternating prose and formulas, with prose first and last. Delimiters stay."""
    parts, end = list[str](), 0
    for found in _FORMULA.finditer(text):
        parts += text[end : found.start()], found[0]
        end = found.end()
    return [*parts, text[end:]]


def is_one_formula(text: str) -> bool:
    return _FORMULA.fullmatch(text) is not None
