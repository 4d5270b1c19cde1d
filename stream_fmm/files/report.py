"""Sections as one page of HTML, with no script and nothing to fetch."""

from html import escape

from stream_fmm.files.summary import Section

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; }
h2 { font-size: 1.1rem; margin: 2rem 0 0.4rem; }
ul { margin: 0 0 0.6rem; padding-left: 1.1rem; }
section { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.7rem; border-bottom: 1px solid #8884; text-align: left; vertical-align: top; }
.number { text-align: right; }
</style>
"""


def render_report(title: str, sections: list[Section]) -> str:
    body = "\n".join(map(_section, sections))
    return f"{_HEAD}<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>\n{body}\n</html>\n"


def _section(section: Section) -> str:
    lines = "".join(f"<li>{escape(line)}</li>" for line in section.lines)
    table = ""
    if section.table:
        header, *rows = section.table
        names = "".join(
            f"<th{' class=number' * isinstance(cell, int)}>{escape(str(name))}</th>"
            for name, cell in zip(header, rows[0], strict=True)
        )
        body = "\n".join(_row(row, index if section.is_matrix else None) for index, row in enumerate(rows, 1))
        table = f"<table><tr>{names}</tr>\n{body}</table>"
    return f"<section><h2>{escape(section.title)}</h2><ul>{lines}</ul>{table}</section>"


def _row(row: list[str | int], diagonal: int | None) -> str:
    """In a matrix, a cell is shaded by its share of the row: green on the diagonal, and red off it."""
    total = sum(cell for cell in row if isinstance(cell, int))
    cells = []
    for column, cell in enumerate(row):
        if isinstance(cell, str):
            cells.append(f"<td>{escape(cell)}</td>")
            continue
        colour = "40 160 90" if column == diagonal else "220 70 60"
        shade = f' style="background: rgb({colour} / {0.6 * cell / total:.2f})"' if diagonal and cell else ""
        cells.append(f"<td class=number{shade}>{cell:,}</td>")
    return f"<tr>{''.join(cells)}</tr>"
