"""Write the rows of a sheet: as lines of tab-separated cells, and as a Markdown table."""

from collections.abc import Iterable, Sequence

from nightcrawl.tasks.extract import markdown

MAX_CELLS = 2_000_000  # of one file, counting the empty ones before a row's last

Block = tuple[str, str]  # as text, and as Markdown


def write_grid(rows: Iterable[Sequence[str]]) -> list[Block]:
    """Drop empty rows and columns. Rows with one cell above the table become captions."""
    filled = [cells for row in rows if any(cells := [" ".join(cell.split()) for cell in row])]
    start = next((at for at, row in enumerate(filled) if sum(map(bool, row)) > 1), 0)
    if start == len(filled) - 1 or any(not row[0] for row in filled[:start] if filled[start][0]):
        start = 0  # These are rows with missing cells, not captions.
    captions = ["".join(row) for row in filled[:start]]
    blocks = [(caption, markdown.paragraphs(caption)) for caption in captions]
    if table := filled[start:]:
        used = {at for row in table for at, cell in enumerate(row) if cell}
        table = [[cell for at, cell in enumerate(row) if at in used] for row in table]
        text = "\n".join("\t".join(row).rstrip() for row in table)
        blocks.append((text, markdown.table([[*map(markdown.escape, row)] for row in table])))
    return blocks


def join(blocks: Sequence[Block]) -> Block:
    return "\n".join(text for text, _ in blocks), "\n\n".join(written for _, written in blocks)
