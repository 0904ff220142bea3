"""Builds the programs, makes projects, and measures one command at a time."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

PUBLISH = '\n[publish.table]\npath = "table.csv"\nescape_formulas = false\n'


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float

    def __add__(self, later):
        return Cost(self.seconds + later.seconds, max(self.megabytes, later.megabytes))

    @property
    def time(self):
        return f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{self.seconds * 1000:.1f} ms"

    @property
    def memory(self):
        return f"{self.megabytes:.0f} MB"


def measure(*command, output=os.devnull, variables=None):
    """Wall time and peak memory. No peak can read lower than this script's own, about 15 MB."""
    environment = {**os.environ, **(variables or {})}
    with open(output, "wb") as out, tempfile.TemporaryFile() as messages:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=out, stderr=messages, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            messages.seek(0)
            sys.exit(f"{' '.join(child.args)} exited with {child.returncode}:\n{messages.read().decode()}")
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


class Table:
    """A Markdown table that prints each row as soon as it is known."""

    def __init__(self, *header):
        self.widths = [34, *(max(len(name), 9) for name in header[1:])]
        self.row(*header)
        self.row(*("-" * width for width in self.widths))

    def row(self, *cells):
        print("|", " | ".join(str(cell).ljust(width) for cell, width in zip(cells, self.widths)), "|", flush=True)


def cargo(*arguments):
    return subprocess.run(["cargo", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


class Bench:
    def __init__(self, options):
        self.options = options
        self.target = Path(json.loads(cargo("metadata", "--no-deps", "--format-version=1"))["target_directory"])
        self.home = self.target / "compare"
        self.home.mkdir(parents=True, exist_ok=True)
        if not options.binaries:
            cargo("build", "--release", "--locked", "-p", "regather-cli", "-p", "regather-benches")
        self.binaries = options.binaries or self.target / "release"

    @cached_property
    def python(self):
        """A Python with the peers, which are installed at first use."""
        if self.options.python:
            return self.options.python
        python = self.home / "peers/bin/python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", self.home / "peers"], check=True)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([python, *install, "-r", HERE / "requirements.txt"], check=True)
        return python

    @cached_property
    def embedded(self):
        """A host program. Built alone, it has the library's default features."""
        if not self.options.binaries:
            cargo("build", "--release", "--locked", "-p", "regather-benches", "--example", "embedded")
        return self.binaries / "examples/embedded"

    def wants(self, part):
        return not self.options.only or part in self.options.only

    def best(self, step):
        return min(step() for _ in range(self.options.rounds))


class Project:
    """A plant, as a project in a folder of its own."""

    def __init__(self, bench, folder, tags=None, shape="plain"):
        self.bench, self.folder, self.deltas = bench, folder, 0
        self.tags, self.shape = tags or bench.options.tags, shape
        self.restart()

    def generate(self, *step):
        plant = ["--tags", self.tags, "--seed", self.bench.options.seed, "--shape", self.shape]
        measure(self.bench.binaries / "workload", self.folder, *plant, *step)

    def restart(self):
        self.remove()
        self.generate("first")
        self.input_bytes = sum(file.stat().st_size for file in (self.folder / "inbox").iterdir())

    def remove(self):
        shutil.rmtree(self.folder, ignore_errors=True)

    def regather(self, *arguments, output=os.devnull):
        return measure(self.bench.binaries / "regather", *arguments, "-C", self.folder, output=output)

    def published(self, run):
        """Runs from an empty state, with the whole table published as CSV."""
        shutil.rmtree(self.folder / ".regather", ignore_errors=True)
        (self.folder / "table.csv").unlink(missing_ok=True)
        file = self.folder / "regather.toml"
        settings = file.read_bytes()
        file.write_bytes(settings + PUBLISH.encode())
        cost = run()
        file.write_bytes(settings)
        return cost

    def first_load(self, *arguments):
        summary = self.folder / "summary.json"
        cost = self.published(lambda: self.regather("run", "--json", *arguments, output=summary))
        self.objects = json.loads(summary.read_text())["objects"]["added"]
        # So that the next timed run finds its settings unchanged.
        self.regather("run")
        return cost

    def update(self):
        return self.regather("run") + self.regather("changes", output=self.folder / "changes.jsonl")

    def second_delivery(self):
        self.generate("second")
        return self.update()

    def small_delta(self, rows=1000):
        self.deltas += 1
        self.generate("delta", "--number", self.deltas, "--rows", rows)
        return self.update()

    def some_id(self):
        with (self.folder / "table.csv").open(encoding="utf-8") as table:
            next(table)
            return next(table).split(",")[0]
