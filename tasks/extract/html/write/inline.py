"""Write one line, with its code, links, images and struck text, as text and as Markdown."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.html.write import formulas
from nightcrawl.tasks.extract.spacing import collapse


class Block(NamedTuple):
    text: str
    markdown: str


class Style(NamedTuple):
    """The formatting of a run of text. In Markdown, each field wraps the fields after it."""

    struck: bool = False
    link: str | None = None
    image: str | None = None
    code: bool = False


PLAIN = Style()
_CODE = Style._fields.index("code")
_STYLE = itemgetter(1)
Run = tuple[str, Style]


def write_line(runs: list[Run], *, in_cell: bool) -> Block:
    text = "".join([words for words, _ in runs])
    if formulas.may_have_tex(text):
        runs = _with_tex_as_code(runs)
    if all(style is PLAIN for _, style in runs):
        text = collapse(text)
        return Block(text, markdown.line(markdown.escape(text)))
    text, written = _write(runs, 0, in_cell)
    bare = collapse(text)
    return Block(bare, markdown.line(bare if written == text else collapse(written)))


def join(blocks: list[Block], separator: str) -> Block:
    """Join blocks into one, with `separator` between their Markdown."""
    if len(blocks) == 1:
        return blocks[0]
    text = "\n".join([block.text for block in blocks if block.text])
    return Block(text, separator.join([block.markdown for block in blocks]))


def as_code(words: str, style: Style) -> Style:
    """Add the code style, except in a link with `]`: `[x]:` would start a link definition."""
    return style if style.link and "]" in words else Style(style.struck, style.link, None, True)


def _with_tex_as_code(runs: list[Run]) -> list[Run]:
    """Put TeX in code spans, where it needs no escaping and cannot start a link or a tag."""
    marked: list[Run] = []
    for style, same in groupby(runs, _STYLE):
        words = "".join([words for words, _ in same])
        parts = [words] if style.code or style.image else formulas.split_tex(words)
        for number, part in enumerate(parts):
            if part:  # An empty run would end one code span where the next begins.
                marked.append((part, as_code(part, style) if number % 2 else style))
    return marked


def _write(runs: list[Run], field: int, in_cell: bool) -> tuple[str, str]:
    """Return text and Markdown for runs whose styles agree in all fields before `field`."""
    styles = set(map(_STYLE, runs))
    while field < _CODE and not any(map(itemgetter(field), styles)):
        field += 1
    if field == _CODE:
        return _write_words(runs, in_cell)
    texts: list[str] = []
    pieces: list[str] = []
    for value, same in groupby(runs, lambda run: run[1][field]):
        text, written = _write(list(same), field + 1, in_cell)
        name, bare = Style._fields[field], written.strip()
        if value and name == "image":
            written = f" {markdown.image(bare, str(value))} "
        elif value and bare and name == "link":
            before, _, after = written.partition(bare)
            written = before + markdown.link(bare, str(value)) + after
            if not before and pieces and pieces[-1].endswith("!"):
                pieces[-1] = f"{pieces[-1][:-1]}\\!"  # or the link would become an image
        elif value and bare:
            text = f" ~~{text.strip()}~~ " if text.strip() else text
            written = f" ~~{bare}~~ "
        texts.append(text)
        pieces.append(written)
    return "".join(texts), "".join(pieces)


def _write_words(runs: list[Run], in_cell: bool) -> tuple[str, str]:
    pieces, in_code = [""], False  # alternately plain text and code
    for words, style in runs:
        if style.code == in_code:
            pieces[-1] += words
        else:
            pieces.append(words)
            in_code = not in_code
    text = "".join(pieces)
    pieces[::2] = map(markdown.escape, pieces[::2])
    for number in range(1, len(pieces), 2):
        if code := pieces[number].strip():
            span = markdown.code_span(code.replace("|", "\\|") if in_cell else code)
            pieces[number] = pieces[number].replace(code, span, 1)
    return text, "".join(pieces)
