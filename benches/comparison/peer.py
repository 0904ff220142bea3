"""What the DuckDB and Polars jobs share: the library's mappings, and the way they are called.

    python PEER_job.py first PROJECT OUT     the whole table, as OUT/table.csv
    python PEER_job.py keep PROJECT OUT      the same as OUT/state.parquet, for the next step
    python PEER_job.py again PROJECT OUT     a new state, and OUT/changes.csv against the old one

Each prints the seconds that it took, without starting Python and loading the engine.
"""

import sys
import time
import tomllib
from pathlib import Path

PLACEHOLDERS = ["", "n/a", "?"]
WITHDRAWN = ["void", "withdrawn"]
NUMBER = r"^-?[0-9.]+"


class Project:
    def __init__(self, folder):
        self.inbox = Path(folder) / "inbox"
        self.is_amended = (self.inbox / "amendments.csv").exists()
        library = tomllib.loads((Path(folder) / "library.toml").read_text(encoding="utf-8"))
        self.classes = {
            entry["nomenclature"]["parties"]: name
            for name, entry in library["class"].items()
            if "nomenclature" in entry
        }
        self.units = {
            spelling.lower(): unit
            for measure in library["measure"].values()
            for unit, entry in measure.items()
            for spelling in [unit, *entry.get("aliases", [])]
        }


def main(first, keep, again):
    step, project, out = sys.argv[1], Project(sys.argv[2]), Path(sys.argv[3])
    state, new_state = out / "state.parquet", out / "next.parquet"
    start = time.perf_counter()
    if step == "first":
        first(project, out / "table.csv")
    elif step == "keep":
        keep(project, state)
    else:
        again(project, state, new_state, out / "changes.csv")
        new_state.replace(state)
    print(time.perf_counter() - start)
