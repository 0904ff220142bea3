"""What `compare` can measure on a plant."""

import subprocess
import sys

from harness import HERE, Cost, Project, Table, measure

# Polars has two engines, and neither is always the faster.
PEERS = [
    ("DuckDB", "duckdb_job.py", {}),
    ("Polars", "polars_job.py", {"POLARS_ENGINE": "streaming"}),
    ("Polars", "polars_job.py", {"POLARS_ENGINE": "in-memory"}),
]
SHAPES = ["sparse", "long-prefix", "non-ascii", "quoted", "many-registers", "no-library", "xlsx", "resolved", "tracker"]
FORMATS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "eiwm"]
XLSX_ROWS = 1_048_576


def peers(bench, scratch):
    """The plain job beside DuckDB and Polars. It stops if any result differs."""
    project, costs = Project(bench, scratch / "plant"), {}
    folders = [scratch / f"peer-{number}" for number in range(len(PEERS))]

    def run_peers(step):
        for (name, script, variables), folder in zip(PEERS, folders):
            folder.mkdir(exist_ok=True)
            command = [bench.python, HERE / script, step, project.folder, folder]
            cost = measure(*command, output=folder / "seconds", variables=variables)
            yield name, Cost(float((folder / "seconds").read_text().split()[-1]), cost.megabytes)

    def race(stage, ours, step, results):
        for name, cost in [("Regather", ours), *run_peers(step)]:
            costs.setdefault(stage, {}).setdefault(name, []).append(cost)
        if subprocess.run([bench.python, HERE / "agree.py", results, project.folder, *folders]).returncode:
            sys.exit(f"the results of the {stage} differ")

    for _ in range(bench.options.rounds):
        project.restart()
        race("first load", project.first_load(), "first", "table")
        list(run_peers("keep"))
        race("second delivery", project.second_delivery(), "again", "changes")
        race("small delta", project.small_delta(), "again", "changes")

    table = Table("Stage", "Regather", "DuckDB", "Polars", "Faster peer / Regather", "Peak memory of each, MB")
    for stage, by_name in costs.items():
        ours, *theirs = best = [min(rounds) for rounds in by_name.values()]
        peaks = " / ".join(f"{cost.megabytes:.0f}" for cost in best)
        table.row(stage, *(cost.time for cost in best), f"{min(theirs).seconds / ours.seconds:.2f}x", peaks)
    print(f"\n{project.input_bytes / 1e6:.1f} MB of input. All results agree.")


def shapes(bench, scratch):
    """Each shape's first load and small delta, against the plain job's."""
    table = Table("Shape", "Input", "First load", "x plain", "x plain, a byte", "Peak", "Small delta", "x plain")
    plain = None
    for shape in ["plain", *filter(bench.wants, SHAPES)]:
        project = Project(bench, scratch / shape, shape=shape)
        first, delta, size = bench.best(project.first_load), bench.best(project.small_delta), project.input_bytes
        decoding = bench.best(lambda: read_design(project)) if shape in ("plain", "xlsx") else None
        plain = plain or (first, delta, size, decoding, project.objects)
        plain_first, plain_delta, plain_size, plain_decoding, objects = plain
        if shape == "xlsx":
            # The same cells as the plain job, less what the workbook costs to read over CSV.
            a_byte = (first.seconds - decoding.seconds + plain_decoding.seconds) / plain_first.seconds
        else:
            a_byte = first.seconds / size / (plain_first.seconds / plain_size)
        if abs(project.objects - objects) > objects / 1000:
            sys.exit(f"{shape} gave {project.objects} objects, and the plain job {objects}")
        table.row(
            shape + (" (a byte: decoding aside)" if shape == "xlsx" else ""), f"{size / 1e6:.1f} MB",
            first.time, f"{first.seconds / plain_first.seconds:.2f}", f"{a_byte:.2f}", first.memory,
            delta.time, f"{delta.seconds / plain_delta.seconds:.2f}",
        )
        project.remove()


def read_design(project):
    return project.regather("read", next(project.folder.glob("inbox/design.*")), "--format", "csv")


def scaling(bench, scratch):
    """Size, threads, the age of the state, and the cost of starting."""
    table = Table("Case", "Time", "Peak", "Ratio")

    def pair(before, base, after, cost):
        table.row(before, base.time, base.memory, "")
        table.row(after, cost.time, cost.memory, f"{cost.seconds / base.seconds:.2f}")

    project = Project(bench, scratch / "plant")
    if bench.wants("threads"):
        two, one = (bench.best(lambda: project.first_load("--threads", count)) for count in (2, 1))
        pair("first load, two threads", two, "first load, one thread", one)
    if bench.wants("size"):
        base, large = bench.best(project.first_load), Project(bench, scratch / "large", tags=project.tags * 10)
        pair(f"{project.tags:,} tags", base, f"{large.tags:,} tags", bench.best(large.first_load))
        large.remove()
    if bench.wants("age"):
        project.first_load()
        tag, runs = project.some_id(), bench.options.small_runs

        # The mean, as only some runs pay for merging.
        def probe(count=20):
            deltas = [project.small_delta(100) for _ in range(count)]
            mean = Cost(sum(cost.seconds for cost in deltas) / count, max(cost.megabytes for cost in deltas))
            return mean, min(project.regather("explain", tag) for _ in range(count))

        young = probe()
        for _ in range(runs):
            project.small_delta(100)
        for what, before, after in zip(["run of 100 rows", "look-up"], young, probe()):
            pair(f"{what}, at first", before, f"{what}, {runs} runs on", after)
    if bench.wants("start"):
        # A tag brings about five rows.
        cost = bench.best(Project(bench, scratch / "small", tags=200).first_load)
        table.row("a thousand rows, with syncs", cost.time, cost.memory, "")


def commands(bench, scratch):
    """Every command that works on a project, on a small one and a large one with three runs."""
    projects = [Project(bench, scratch / "small", tags=1000), Project(bench, scratch / "large")]
    for project in projects:
        project.first_load(), project.second_delivery(), project.small_delta()
    tag = projects[0].some_id()
    formats = [name for name in FORMATS if name != "xlsx" or bench.options.tags < XLSX_ROWS]
    lines = [
        "check", "run", "run --dry-run", "history", "findings", "findings --run 1", "validate",
        f"explain {tag}", "changes", "changes --since 1", "export --at 1", "report --output OUT.html",
        *(f"export --format {name} --output OUT.{name}" for name in formats),
    ]
    table = Table("Command", *(f"{project.tags:,} tags" for project in projects), "Peak")

    def row(line, timed):
        arguments = [word.replace("OUT", str(scratch / "out")) for word in line.split()]
        small, large = (timed(lambda: project.regather(*arguments)) for project in projects)
        table.row(line.split(" --output")[0], small.time, large.time, large.memory)

    for line in lines:
        row(line, bench.best)
    # Only the first has work to do.
    row("compact", lambda step: step())


def library(bench, scratch):
    """The first load by the binary, and by a host program with the library's default features."""
    project, host = Project(bench, scratch / "plant"), bench.embedded
    binary = bench.best(project.first_load)
    embedded = bench.best(lambda: project.published(lambda: measure(host, project.folder)))
    table = Table("First load by", "Time", "Peak", "Ratio")
    table.row("the binary", binary.time, binary.memory, "")
    table.row("a host program", embedded.time, embedded.memory, f"{embedded.seconds / binary.seconds:.2f}")
