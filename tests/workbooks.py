"""The smallest xlsx files that Excel's readers accept."""

import datetime as dt
import zipfile
from xml.sax.saxutils import escape

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
DAY_ZERO = dt.datetime(1899, 12, 30)


def write_workbook(path, **sheets):
    """Each sheet is a list of rows. Text that starts with # is an error value."""
    numbered = list(enumerate(sheets, 1))
    listed = "".join(f'<sheet name="{name}" sheetId="{k}" r:id="r{k}"/>' for k, name in numbered)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", _relations("officeDocument", ["xl/workbook.xml"]))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>',
        )
        targets = [f"worksheets/sheet{k}.xml" for k, _ in numbered]
        book.writestr("xl/_rels/workbook.xml.rels", _relations("worksheet", targets))
        styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>'
        book.writestr("xl/styles.xml", f"<styleSheet>{styles}</styleSheet>")
        for target, rows in zip(targets, sheets.values(), strict=True):
            cells = "".join(_row(number, row) for number, row in enumerate(rows, 1))
            book.writestr(f"xl/{target}", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
    return path


def _relations(kind, targets):
    lines = (
        f'<Relationship Id="r{k}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for k, target in enumerate(targets, 1)
    )
    return f"<Relationships>{''.join(lines)}</Relationships>"


def _row(number, values):
    cells = (
        f'<c r="{chr(ord("A") + position)}{number}" {_content(value)}</c>'
        for position, value in enumerate(values)
        if value is not None
    )
    return f'<row r="{number}">{"".join(cells)}</row>'


def _content(value):
    if isinstance(value, str) and value.startswith("#"):
        return f't="e"><v>{value}</v>'
    if isinstance(value, str):
        return f't="inlineStr"><is><t>{escape(value)}</t></is>'
    if isinstance(value, bool):
        return f't="b"><v>{int(value)}</v>'
    if isinstance(value, dt.time):
        value = dt.datetime.combine(DAY_ZERO, value)
    if isinstance(value, dt.date):
        elapsed = dt.datetime.fromisoformat(value.isoformat()) - DAY_ZERO
        return f's="1"><v>{elapsed / dt.timedelta(1)}</v>'
    return f"><v>{value!r}</v>"
