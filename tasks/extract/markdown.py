"""Write Markdown, escaping crawled text so that it is never read as Markdown syntax."""

import re
from collections.abc import Sequence
from urllib.parse import quote

# An underscore inside a word and a lone ampersand mean nothing, and are left readable.
_INLINE_SYNTAX = re.compile(
    r"[\\`*\[\]<|~_&](?:(?<![_&])|(?<=&)(?=#?\w+;)|(?<=_)(?:(?<![^\W_]_)|(?![^\W_])))"
)
_LINE_SYNTAX = re.compile(r"\d{1,9}(?=[.)](?: |$))|(?=[#>+=:-])")
_BACKTICKS = re.compile(r"`+")
_TASK = re.compile(r"\\\[([ x])\\\] (?=\S)")
_ENTITY_START = re.compile(r"&(?=#?\w+;)")


def escape(words: str) -> str:
    """Escape the characters that are Markdown syntax anywhere in a line."""
    return _INLINE_SYNTAX.sub(lambda mark: f"\\{mark[0]}", words)  # faster than a template string


def line(escaped: str) -> str:
    """Escape the characters that are Markdown syntax only at the start of a line."""
    match = _LINE_SYNTAX.match(escaped)
    return f"{match[0]}\\{escaped[match.end() :]}" if match else escaped


def paragraphs(text: str) -> str:
    """Plain text as Markdown, with its lines and paragraphs kept."""
    return "\n".join(line(escape(each.strip())) for each in text.splitlines())


def heading(level: int, content: str) -> str:
    # Markdown drops a final run of #, so add one more for it to drop.
    return f"{'#' * level} {content}{' #' if content.endswith('#') else ''}"


def link(content: str, url: str) -> str:
    destination = _ENTITY_START.sub(r"\\&", quote(url, safe="%/:?#[]@!$&'*+,;="))
    return f"[{content}]({destination})"


def image(content: str, url: str) -> str:
    return f"!{link(content, url)}"


def code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    fence = _fence(code, 1)
    return f"{fence} {code} {fence}"


def code_block(code: str, language: str) -> str:
    fence = _fence(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def quotation(content: str) -> str:
    return "> " + content.replace("\n", "\n> ")


def list_item(marker: str, content: str) -> str:
    if task := _TASK.match(content):  # A check box is safe unescaped: "[x] " starts no link.
        content = f"[{task[1]}] {content[task.end() :]}"
    return marker + content.replace("\n", "\n" + " " * len(marker))


def table(rows: Sequence[Sequence[str]]) -> str:
    """A pipe table. The first row is the header, padded to the width of the widest row."""
    width = max(map(len, rows))
    head = [*rows[0], *[""] * (width - len(rows[0]))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * width, *rows[1:]))


def _fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(code))])
