"""A peer turns a file from reading_files.py into CSV: python reading_job.py PEER FILE OUT.csv

It is told the format and the columns, and reads every cell as text. It prints the seconds that it
took, without starting Python and loading the engine.
"""

import csv
import json
import sys
import time
from itertools import accumulate
from pathlib import Path

import duckdb
import fastexcel  # noqa: F401 (Polars would load it on the clock)
import polars
from lxml import etree

# No line has this, so a line of fixed-width text is read as one field.
NO_DELIMITER = "\x1f"


def fields(widths):
    """The name, offset and width of each."""
    return zip(widths, accumulate(widths.values(), initial=0), widths.values())


def by_polars(file, widths, out):
    schema = {name: polars.String for name in widths}
    match file.suffix:
        case ".csv":
            table = polars.scan_csv(file, schema=schema)
        case ".jsonl":
            table = polars.scan_ndjson(file, schema=schema)
        case ".json":
            table = polars.read_json(file, schema=schema).lazy()
        case ".xlsx":
            table = polars.read_excel(file, infer_schema_length=0).lazy()
        case ".dat":
            whole = {"has_header": False, "separator": NO_DELIMITER, "quote_char": None}
            line = polars.col("line").str
            cells = {name: line.slice(offset, width).str.strip_chars_end() for name, offset, width in fields(widths)}
            table = polars.scan_csv(file, schema={"line": polars.String}, **whole).select(**cells)
    table.sink_csv(out)


def by_duckdb(file, widths, out):
    columns = {name: "VARCHAR" for name in widths}
    match file.suffix:
        case ".csv":
            table = duckdb.read_csv(file, columns=columns, header=True, auto_detect=False)
        case ".jsonl" | ".json":
            table = duckdb.read_json(str(file), columns=columns)
        case ".dat":
            whole = {"header": False, "auto_detect": False, "sep": NO_DELIMITER, "quotechar": ""}
            cells = (f'rtrim(substr(line, {offset + 1}, {width})) AS "{name}"' for name, offset, width in fields(widths))
            table = duckdb.read_csv(file, columns={"line": "VARCHAR"}, **whole).select(", ".join(cells))
    table.write_csv(out)


def by_lxml(file, widths, out):
    with open(out, "w", encoding="utf-8", newline="") as table:
        write = csv.writer(table).writerow
        write(widths)
        for _, item in etree.iterparse(file, tag="item"):
            write([leaf.text for leaf in item])
            item.getparent().remove(item)


def main(peer, file, out):
    widths = json.loads(Path(file).with_name("widths.json").read_text())
    convert = {"Polars": by_polars, "DuckDB": by_duckdb, "lxml": by_lxml}[peer]
    start = time.perf_counter()
    convert(Path(file), widths, out)
    print(time.perf_counter() - start)


main(*sys.argv[1:])
