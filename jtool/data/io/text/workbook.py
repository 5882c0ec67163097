"""Excel workbooks, as text that the reader of delimited files takes."""

import csv
import io
import warnings
import zipfile
from pathlib import Path

from jtool.data.io import limits
from jtool.data.io.formats.arrays import reading
from jtool.data.names import named


def read_workbook(path: Path) -> dict[str, bytes]:
    """Each visible sheet that is not empty, as CSV. A formula gives the value saved with it."""
    import openpyxl

    with (
        named(path),
        reading("an Excel workbook"),
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles
    ):
        unzipped = sum(
            part.file_size
            for part in zipfile.ZipFile(file).infolist()
            if "/media/" not in part.filename
        )
        limits.check_size(unzipped, limits.MAX_WORKBOOK_BYTES, "bytes")
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets, cells = {}, 0
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones
            rows = []
            for row in sheet.iter_rows(values_only=True):
                cells += len(row) + 1
                limits.check_size(cells, limits.MAX_WEAR_VALUES)
                rows.append(["" if cell is None else " ".join(str(cell).split()) for cell in row])
            if sheet.sheet_state == "visible" and any(map(any, rows)):
                text = io.StringIO()
                csv.writer(text, delimiter=";").writerows([*row, ""] for row in rows)
                sheets[sheet.title] = text.getvalue().encode()
        return sheets
