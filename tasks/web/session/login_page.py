"""Tell a login page from a page with a box for logging in, in any language."""

_PASSWORD = "input[type=password i]"
_AROUND = "nav, aside, header, footer, dialog, [id*=sidebar i], div[class^=sidebar i]"
_WHOLE_PAGE = "html, body, :has(main, [role=main])"  # may be named for its layout: "no-sidebar"
_BUTTON = f"form:has({_PASSWORD}) :is(button, input[type=submit i])"
_NOT_PROSE = "head script style nav aside header footer h1 h2 h3 label legend button select"
_BESIDE_THE_FORM = 200  # characters


def is_login_page(markup: str | bytes) -> bool:
    """Its password form is its main content, or all of it, or what its words speak of."""
    from nightcrawl.tasks.web.dom import (  # slow to import, and seldom needed
        parse_html,
        spaced_text,
    )

    tree = parse_html(markup)
    main = tree.select_one("main, [role=main]")
    if not (main or tree).select_one(f"{_PASSWORD}:not(:is({_AROUND}):not({_WHOLE_PAGE}) *)"):
        return False
    words = " ".join(node.text for node in tree.select("title, h1, p")).casefold()
    labels = (node.text or node.attr("value") or "" for node in tree.select(_BUTTON))
    stems = (label.strip().casefold()[:5] for label in labels)
    is_named = any(len(stem.encode()) > 3 and stem in words for stem in stems)
    text = spaced_text(tree.remove(", ".join(_NOT_PROSE.split())))
    return len(text) < _BESIDE_THE_FORM and bool(main or is_named or not text)
