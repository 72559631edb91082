"""Class names and attributes used by particular site generators, highlighters and icon sets.

They are for the cases that a page's structure alone does not decide.
"""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


def _class(*names: str) -> str:
    """A pattern for one whole name in a `class` attribute."""
    return rf"(?<!\S)(?:{'|'.join(names)})(?!\S)"


# Tabs
TABS = _any_of(r"(?<![a-z])tab(?!le|oo|lo|ul)", r"(?-i:[a-z]Tab(?!le))", "code-?group", "pills")
TAB_TARGETS = (
    "aria-controls",
    "data-bs-target",  # Bootstrap 5
    "data-target",  # Bootstrap 3 and 4
    "data-tabs-target",  # Flowbite, Foundation
    "data-tab",
    "href",
)
PANEL_TITLES = (  # attributes from which a script builds the row of tabs
    "data-title",  # Hugo themes
    "data-tab-name",
    "data-label",
    "aria-label",
    "title",
)

# Code
CODE = _any_of("code", "highlight", "hljs", "syntax", "source")
CODE_LINE = re.compile(r"(?:^|[\s_-])(?:code)?[Ll]ine(?:$|\s)|codeLine")
GUTTER = _any_of(
    r"line-?_?n(?:o|um|r)",  # Pygments, Prism, VitePress, Docusaurus
    "gutter",  # Rouge, Hexo, Expressive Code
    r"(?:^|[\s-])(?:lnt?|gl|nums?)(?:$|[\s-])",  # Chroma, Rouge, GitHub
    r"user-select: ?none|select-none",
)
LANGUAGE = _any_of(
    r"\b(?:language|lang)-([\w+#-]{1,20})",  # the HTML standard, Prism, highlight.js
    r"\bhighlight-(?:source-)?([\w+#-]{1,20})",  # Sphinx, GitHub
    r"^highlight ([\w+#]{1,20})$",  # Hexo
    r"\bbrush: ?([\w+#-]{1,20})",  # SyntaxHighlighter, MDN
    r"\bsourceCode (?:numberSource )?([\w+#-]{1,20})",  # Pandoc
)
LANGUAGE_ATTRIBUTES = ("data-lang", "data-language")  # Hugo, Asciidoctor; Expressive Code
NO_LANGUAGE = ("default", "none", "notranslate")  # Sphinx
# `diff add` in Shiki, `ins` in Expressive Code, `code-block-diff-add-line` in Docusaurus
ADDED_LINE = _any_of(r"(?<![a-z])(?:add|added|addition|ins|insert|inserted|plus)(?![a-z])")
REMOVED_LINE = _any_of(r"(?<![a-z])(?:remove|removed|deletion|del|delete|deleted|minus)(?![a-z])")

# Formulas
FORMULA = _any_of(_class("math", "latex", "tex", "arithmatex", "katex"))
MATHJAX_2 = "MathJax"  # starts the class of the rendered formula, which precedes its TeX source

# Note boxes and permalinks
NOTE_BOX = _any_of(
    _class("note", "tip", "important", "caution", "warning", "sidebar"),  # DocBook
    _class("danger", "hint", "info", "attention", "notice", "notecard"),  # DITA, Hugo themes, MDN
    r"(?<![a-z])(?:admonition|callout|alert)",  # Sphinx, Asciidoctor, Quarto, Bootstrap
)
PERMALINK = _any_of(r"header-?link|header-anchor|hash-?link|permalink")

# Check boxes
TASK_LIST = _any_of("task", "check-?list", "to-?do")  # GitHub, Pandoc, MkDocs, editors

ICON_ELEMENTS = ("iconify-icon", "ion-icon", "sl-icon")  # named by `icon` or `name`
# An icon's name has one of these words, plus words for its icon set and its style.
TICK_WORDS = frozenset({"check", "check2", "checkmark", "checked", "tick", "done", "yes"})
CROSS_WORDS = frozenset({"x", "xmark", "times", "close", "cross", "cancel", "ban", "no"})
EMPTY_BOX_WORDS = frozenset({"square", "blank", "unchecked"})
ICON_SET_WORDS = frozenset(
    {
        *("fa", "bi", "mdi", "ri", "ti", "ph", "pi", "bx", "bxs", "la", "ion", "ios", "i"),
        *("lucide", "feather", "tabler", "octicon", "dashicons", "material", "symbols", "svg"),
    }
)
ICON_STYLE_WORDS = frozenset(
    {
        *("circle", "square", "box", "checkbox", "mark", "marked", "fill", "filled", "outline"),
        *("outlined", "line", "solid", "regular", "bold", "thick", "heavy", "alt", "o", "round"),
        *("rounded", "sharp", "small", "sm", "lg", "large", "green", "red", "white", "black"),
    }
)
