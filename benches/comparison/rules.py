"""Times each connector rule on a load into SQLite, against the same load with no rule."""

import random
import sqlite3
from contextlib import closing

from harness import Table, measure

AREAS = 1000

SCHEMA = """
    CREATE TABLE area (code TEXT PRIMARY KEY, name TEXT UNIQUE);
    CREATE TABLE item (tag TEXT PRIMARY KEY, value TEXT, other TEXT);
"""

AREA = 'validating_table = "area"'

# Each rule, the column that it reads, and the rest of its field.
RULES = [
    ("NONE", "Code", ""),
    ("SET VALUE", "Code", 'parameter = "x"'),
    ("SET VALUE IF NULL", "Code", 'parameter = "x"'),
    ("SET CURRENT DATE", "Code", ""),
    ("SET CURRENT TIME", "Code", ""),
    ("SET RECORD NUMBER", "Code", ""),
    ("SET CONFIG VALUE", "Code", 'parameter = "site"'),
    ("CONVERT TO DATE", "Day", 'parameter = "dd/MM/yyyy"'),
    ("CONVERT ENUMERATION LIST VALUE", "Unit", 'enum_list = "0;m;1;ft"'),
    ("CONVERT ENUMERATED PARAM VALUE", "Unit", 'parameter = { enumList = { m = "metre", ft = "foot" } }'),
    ("CONVERT NUMBER TO TEXT", "Length", 'parameter = "#,##0.00"'),
    ("CONVERT TEXT TO NUMBER", "Length", 'parameter = "0.0"'),
    ("CONCATENATE", "Code", 'parameter = "?0?|:|?1?"'),
    ("EXPRESSION", "Code", 'parameter = "<< @Code.toLower >>/<< @Length * 2 >>"'),
    ("SPLIT DELIMITED", "Code", 'parameter = { delimiter = "-", into = ["value", "other"] }'),
    ("CONVERT UNITS", "Length", 'parameter = { unit_field = "other", factors = { m = 1, ft = 0.3048 } }'),
    ("LOOKUP VALUE", "Name", f'parameter = "name"\n{AREA}'),
    ("POPULATE TRANSACTION", "Code", f'parameter = {{ match = {{ code = "value" }}, copy = {{ name = "other" }} }}\n{AREA}'),
    ("IDENTITY", "Code", ""),
    ("SKIP IF NOT UNIQUE", "Code", 'parameter = "x"'),
    ("SKIP FIELD", "Code", ""),
    ("VALIDATE - SKIP", "Code", AREA),
    ("ASSET VALIDATION", "Code", ""),
    ("SKIP RECORD IF NULL OR EQUALS", "Unit", 'parameter = "mi|yd"'),
    ("SKIP RECORD IF NOT EQUALS", "Unit", 'parameter = "m|ft"'),
    ("POPULATE TABLE", "Code", AREA),
    ("VALIDATE - ADD", "Code", AREA),
    ("ADD", "Length", ""),
]


def project(rule, source, rest):
    other = 'rule = "IDENTITY"' if rule == "SKIP IF NOT UNIQUE" else ""
    return f"""
        variables.site = "north"
        database.site.url = "sqlite:site.db"

        [connector.load]
        from = {{ file_name = "items.csv" }}
        to = {{ database = "site", table = "item" }}

        [[connector.load.field]]
        source = "Tag"

        [[connector.load.field]]
        source = "Unit"
        destination = "other"
        {other}

        [[connector.load.field]]
        source = "{source}"
        destination = "value"
        rule = "{rule}"
        {rest}
    """


def write_items(path, rows, seed):
    chance = random.Random(seed)
    with path.open("w") as file:
        file.write("Tag,Code,Name,Day,Length,Unit\n")
        for number in range(rows):
            area, day = chance.randrange(AREAS), f"{chance.randrange(1, 29):02}/{chance.randrange(1, 13):02}/2024"
            length, unit = chance.randrange(100_000) / 10, chance.choice(["m", "ft"])
            file.write(f"T-{number:08},A-{area},Area {area},{day},{length},{unit}\n")


def rules(bench, scratch):
    database = scratch / "site.db"
    write_items(scratch / "items.csv", bench.options.tags, bench.options.seed)

    def load():
        for file in scratch.glob("site.db*"):
            file.unlink()
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.executescript(SCHEMA)
            areas = [(f"A-{area}", f"Area {area}") for area in range(AREAS)]
            connection.executemany("INSERT INTO area VALUES (?, ?)", areas)
        return measure(bench.binaries / "regather", "transfer", "load", "-C", scratch)

    table, plain = Table("Rule", "Time", "x NONE", "Peak"), None
    for rule, source, rest in RULES:
        (scratch / "regather.toml").write_text(project(rule, source, rest))
        cost = bench.best(load)
        plain = plain or cost
        table.row(rule, cost.time, f"{cost.seconds / plain.seconds:.2f}", cost.memory)
