"""Times `regather read` on each format, beside the peers that can read it."""

import json
import subprocess
import sys

from harness import HERE, Cost, Project, Table, measure

# Each format's name, its extension and its peers.
FORMATS = [
    ("CSV", "csv", ["Polars", "DuckDB"]),
    ("fixed width", "dat", ["Polars", "DuckDB"]),
    ("JSON Lines", "jsonl", ["Polars", "DuckDB"]),
    ("JSON", "json", ["Polars", "DuckDB"]),
    ("XML", "xml", ["lxml"]),
    ("xlsx", "xlsx", ["Polars"]),
]


def reading(bench, scratch):
    """The design list in each format, converted to CSV. It stops if any result differs."""
    design = Project(bench, scratch / "plant").folder / "inbox/design.csv"
    chosen = [entry for entry in FORMATS if bench.wants(entry[1])]
    measure(bench.python, HERE / "reading_files.py", design, scratch, *(extension for _, extension, _ in chosen))
    widths = json.loads((scratch / "widths.json").read_text())
    fixed = [f"--set=field_names={json.dumps(list(widths))}", f"--set=field_widths={list(widths.values())}"]
    ours, theirs, seconds = scratch / "ours.csv", scratch / "theirs.csv", scratch / "seconds"

    def regather(file):
        ours.unlink(missing_ok=True)
        settings = fixed if file.suffix == ".dat" else []
        return measure(bench.binaries / "regather", "read", file, *settings, "--no-escape-formulas", "--output", ours)

    def peer(name, file):
        theirs.unlink(missing_ok=True)
        cost = measure(bench.python, HERE / "reading_job.py", name, file, theirs, output=seconds)
        return Cost(float(seconds.read_text().split()[-1]), cost.megabytes)

    table = Table("Format", "Input", "Regather", "Peak", "Fastest peer", "Its time", "Its peak", "Ratio")
    for title, extension, peers in chosen:
        file = scratch / f"list.{extension}"
        cost, rivals = bench.best(lambda: regather(file)), []
        for name in peers:
            rivals.append((bench.best(lambda: peer(name, file)), name))
            if subprocess.run([bench.python, HERE / "agree.py", "files", ours, theirs]).returncode:
                sys.exit(f"Regather and {name} read the {title} differently")
        rival, name = min(rivals)
        size, ratio = f"{file.stat().st_size / 1e6:.1f} MB", f"{rival.seconds / cost.seconds:.2f}x"
        table.row(title, size, cost.time, cost.memory, name, rival.time, rival.memory, ratio)
    print("\nAll results agree.")
