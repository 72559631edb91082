"""Lay a table's cells out on a grid, as a browser does, and write its rows."""

from collections.abc import Callable

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.html.tree import Element, has_loose_text
from nightcrawl.tasks.extract.html.write.code_blocks import read_code
from nightcrawl.tasks.extract.html.write.inline import Block

_GROUPS = ("thead", "tbody", "tfoot")
_MAX_COLSPAN = 50
_MAX_SLOTS_A_CELL = 50  # limits the grid, since spans let a small page ask for a huge one
_MAX_REPEATED = 200  # characters; a longer cell is not repeated in each slot that it spans

Grid = list[list[Element | None]]


def grid_of(table: Element) -> Grid | None:
    """Return the cell that covers each slot. None for a layout table or a malformed one."""
    groups = _row_groups(table)
    rows = [row for group in groups for row in group]
    cells = [cell for row in rows for cell in row]
    if (
        len(rows) < 2
        or max(map(len, rows)) < 2
        or any(cell.tag not in ("td", "th") for cell in cells)
        or len(rows) != len(list(table.iter("tr")))
        or any(map(has_loose_text, [table, *table.iter(*_GROUPS), *rows]))
        or _is_layout(table, headed=sum(cell.tag == "th" for cell in cells) > 1)
    ):
        return None
    grid: Grid = []
    room = _MAX_SLOTS_A_CELL * len(cells)
    for group in groups:
        slots: list[dict[int, Element]] = [{} for _ in group]
        for number, row in enumerate(group):
            column = 0
            for cell in row:
                while column in slots[number]:
                    column += 1
                width = min(_span(cell, "colspan") or 1, _MAX_COLSPAN)
                for covered in slots[number : number + (_span(cell, "rowspan") or len(group))]:
                    covered.update(dict.fromkeys(range(column, column + width), cell))
                    room -= column + width - len(covered) + width
                if room < 0:
                    return None
                column += width
        grid += [[row.get(column) for column in range(max(row) + 1)] for row in slots if row]
    return grid


def write_grid(grid: Grid, write_cell: Callable[[Element], Block]) -> Block:
    """Repeat a cell's value in each slot that it spans, so that every row can be read alone."""
    cells: dict[Element | None, Block] = {None: Block("", "")}
    rows = []
    for slots in grid:
        row = []
        for cell in slots[:1] if len(set(slots)) == 1 else slots:
            if (block := cells.get(cell)) is None:
                block = cells[cell] = write_cell(cell)
            elif len(block.markdown) > _MAX_REPEATED:
                block = Block("〃", "〃")
            row.append(block)
        rows.append(row)
    lines = ("\t".join([cell.text for cell in row]).rstrip() for row in rows)
    text = "\n".join(filter(None, lines))
    return Block(text, text and markdown.table([[cell.markdown for cell in row] for row in rows]))


def captions_of(table: Element) -> list[Element]:
    """The table's <caption>, and any other element that is outside its rows."""
    parents = [table, *table.iter(*_GROUPS)]
    return [child for parent in parents for child in parent if child.tag not in (*_GROUPS, "tr")]


def _row_groups(table: Element) -> list[list[Element]]:
    """Group the rows as a browser does: <thead> first, <tfoot> last. Spans stay in a group."""
    groups: list[tuple[str, list[Element]]] = []
    for child in table.iterchildren("tr", *_GROUPS):
        if child.tag != "tr":
            # libxml2 leaves a head open when a body or a foot follows without its end tag.
            groups += [(each.tag, each.findall("tr")) for each in child.iter(*_GROUPS)]
        elif groups and groups[-1][0] == "tr":
            groups[-1][1].append(child)
        else:
            groups.append(("tr", [child]))
    head = next((group for group in groups if group[0] == "thead"), None)
    groups.sort(key=lambda group: (group is not head, group[0] == "tfoot"))
    return [rows for _, rows in groups]


def _is_layout(table: Element, *, headed: bool) -> bool:
    for inner in table.iterdescendants("table", "pre", "h1", "h2", "h3"):
        if not headed or inner.tag == "table" or (inner.tag == "pre" and "\n" in read_code(inner)):
            return True
    return False


def _span(cell: Element, name: str) -> int:
    span = cell.get(name, "").strip()[:5]
    return int(span) if span.isdecimal() else 1
