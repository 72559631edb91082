"""Convert a chart's cached values to HTML tables, with a row for each category or point."""

from html import escape
from itertools import groupby

from lxml import etree

from nightcrawl.tasks.extract.files.office.number_formats import format_stored

C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"

Column = dict[int, str]  # by the index of each point


def chart(root: etree._Element) -> str:
    """Series that have the same categories, or the same values of x, share a table."""
    tables = []
    for labels, alike in groupby(root.iter(f"{C}ser"), _labels):
        names, columns = [""] * len(labels), list(labels)
        for series in alike:
            name = " ".join(value.text or "" for value in series.iterfind(f"{C}tx//{C}v"))
            for tag, heading in ("val", name), ("yVal", name), ("bubbleSize", f"{name} (size)"):
                if (values := series.find(C + tag)) is not None:
                    names.append(heading)
                    columns.append(_points(values))
        indexes = sorted({index for column in columns for index in column})
        rows = [names, *([column.get(index, "") for column in columns] for index in indexes)]
        cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
        tables.append(f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>")
    return "".join(tables)


def _labels(series: etree._Element) -> list[Column]:
    """Categories may have several levels, such as years above quarters. The outermost is first."""
    holder = next(series.iterchildren(f"{C}cat", f"{C}xVal"), None)
    if holder is None:
        return [{}]
    inner, *outer = map(_points, list(holder.iter(f"{C}lvl")) or [holder])
    for level in outer:  # An outer level names only the first point of each group.
        group = ""
        for index in sorted(inner):
            group = level.setdefault(index, group)
    return [*reversed(outer), inner]


def _points(holder: etree._Element) -> Column:
    code = holder.findtext(f".//{C}formatCode")
    values = {int(each.get("idx")): each.findtext(f"{C}v") or "" for each in holder.iter(f"{C}pt")}
    return {index: format_stored(value, code) if code else value for index, value in values.items()}
