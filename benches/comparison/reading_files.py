"""Writes a list again in other formats: python reading_files.py LIST.csv FOLDER EXTENSION...

Each is FOLDER/list.EXTENSION. FOLDER/widths.json gives the columns' names and fixed widths.
"""

import csv
import json
import re
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import xlsxwriter

XLSX_ROWS = 1_048_576


def as_csv(file, widths, rows):
    csv.writer(file).writerows([widths, *rows])


def as_fixed(file, widths, rows):
    for row in rows:
        print(*(f"{cell:<{width}}" for cell, width in zip(row, widths.values())), sep="", file=file)


def records(widths, rows):
    return (json.dumps(dict(zip(widths, row)), ensure_ascii=False) for row in rows)


def as_lines(file, widths, rows):
    file.writelines(f"{record}\n" for record in records(widths, rows))


def as_json(file, widths, rows):
    print("[", ",\n".join(records(widths, rows)), "]", sep="\n", file=file)


def as_xml(file, widths, rows):
    template = "<item>" + "".join(f"<{name}>{{}}</{name}>" for name in widths) + "</item>\n"
    file.write("<list>\n")
    file.writelines(template.format(*map(escape, row)) for row in rows)
    file.write("</list>\n")


def as_xlsx(path, widths, rows):
    """With shared strings, as Excel writes it."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in zip(range(XLSX_ROWS), [widths, *rows]):
            for column, cell in enumerate(row):
                if cell:
                    sheet.write_string(number, column, cell)


TEXT = {"csv": as_csv, "dat": as_fixed, "jsonl": as_lines, "json": as_json, "xml": as_xml}


def main(source, folder, *extensions):
    with open(source, encoding="utf-8-sig", newline="") as file:
        # XML and fixed width cannot keep the spaces around a value.
        header, *rows = ([cell.strip() for cell in row] for row in csv.reader(file))
    names = [re.sub(r"\W", "_", name).lower() for name in header]
    widths = {name: max(len(row[at]) for row in rows) + 1 for at, name in enumerate(names)}
    Path(folder, "widths.json").write_text(json.dumps(widths))
    for extension in extensions:
        path = Path(folder, f"list.{extension}")
        if extension == "xlsx":
            as_xlsx(path, widths, rows)
        else:
            with path.open("w", encoding="utf-8", newline="") as file:
                TEXT[extension](file, widths, rows)


main(*sys.argv[1:])
