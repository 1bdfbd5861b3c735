"""Turns a planned job into staged files, templates and a call of BOINC's create_work."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import costs
from inputs import Search, Unit, type_of, unit_id
from project import PROJECT, Refused, digest, output_of, run, write_atomically
from results import MAX_BYTES

TEMPLATES = PROJECT / "templates"


@dataclass(frozen=True)
class Terms:
    """What the operator asks of BOINC for each job. None leaves it to the template, or to BOINC."""

    quorum: int | None
    credit: float | None  # For one work unit, searched with the whole bank.
    batch: int | None
    priority: int | None

    def counts(self) -> dict[str, int]:
        """With the room for bad results that templates/periastron_in leaves a quorum of two."""
        if self.quorum is None:
            return {}
        extra = {
            "min_quorum": 0,
            "target_nresults": 0,
            "max_success_results": 4,
            "max_total_results": 10,
        }
        return {name: self.quorum + count for name, count in extra.items()}

    def options(self, job: Job) -> dict[str, float]:
        n_searches = len(job.units) * job.n_templates / job.search.n_templates()
        credit = None if self.credit is None else self.credit * n_searches
        options = {"credit": credit, "batch": self.batch, "priority": self.priority}
        return {name: value for name, value in options.items() if value is not None} | self.counts()


@dataclass(frozen=True)
class Job:
    """Searches each unit with the same run of templates."""

    search: Search
    units: list[Unit]
    first_template: int
    n_templates: int
    attempt: int

    def name(self) -> str:
        ids = (unit.id for unit in self.units)
        return f"pa_{digest(*ids, self.first_template, self.n_templates, self.attempt)}"

    def is_part(self) -> bool:
        return self.n_templates < len(self.search.templates)

    def tables(self) -> dict[str, bytes]:
        """By logical name, in the order of templates/periastron_in."""
        end = self.first_template + self.n_templates
        bank = "".join(self.search.templates[self.first_template : end])
        tables = {"bank": bank.encode()} if bank else {}
        if self.search.zap_list is not None:
            tables["zap"] = self.search.zap_list.encode()
        return tables

    def command_line(self) -> str:
        pairs = [f"-i in{slot} -o out{slot}" for slot in range(len(self.units))]
        whitening = [] if self.search.zap_list is None else ["-W -l zap"]
        bank = ["-t bank"] if self.search.templates else []
        return " ".join([*pairs, *bank, "-c checkpoint", *whitening, *self.search.flags])

    def bounds(self) -> dict[str, int]:
        file_bytes = sum(unit.n_bytes + 2 * MAX_BYTES for unit in self.units)
        file_bytes += sum(map(len, self.tables().values()))
        return costs.job_bounds([unit.size for unit in self.units], self.n_templates, file_bytes)


# Templates are edited as text, because BOINC's parsers depend on the line breaks.
def blocks(template: str, tag: str, count: int, name: str) -> list[str]:
    found = re.findall(rf" *<{tag}>.*?</{tag}>\n", template, re.DOTALL)
    if len(found) != count or "".join(found) not in template:
        raise Refused(f"{TEMPLATES / name}: needs {count} <{tag}> elements in a row")
    return found


def quorum_of(terms: Terms) -> int:
    found = re.search(r"<min_quorum>\s*([0-9]+)", (TEMPLATES / "periastron_in").read_text())
    return terms.quorum or (int(found[1]) if found else 1)


def input_template(job: Job, options: Iterable[str]) -> str:
    """periastron_in, with its work unit repeated for a bundle."""
    template = (TEMPLATES / "periastron_in").read_text()
    for name in options:  # A template overrides create_work's options.
        template = re.sub(f" *<{name}>[^<]*</{name}>\n?", "", template)
    if re.search("<(rsc_|delay_bound|command_line)", template):
        raise Refused(f"{TEMPLATES / 'periastron_in'}: its bounds would override each job's own")
    for tag in ("file_info", "file_ref"):
        unit, bank, zaps = found = blocks(template, tag, 3, "periastron_in")
        if job.is_part():
            # BOINC deletes a file when any one of its jobs is over, and hosts need keep no part.
            unit = re.sub(r"( *)(<number>.*\n)", r"\1\2\1<no_delete/>\n", unit)
            bank = re.sub(r" *<sticky/>\n", "", bank)
        wanted = [unit.replace(">in0<", f">in{slot}<") for slot in range(len(job.units))]
        wanted += [bank] * bool(job.search.templates) + [zaps] * (job.search.zap_list is not None)
        numbered = (re.sub("number>[0-9]+<", f"number>{i}<", text) for i, text in enumerate(wanted))
        template = template.replace("".join(found), "".join(numbered))
    return template


def output_template(job: Job) -> str:
    template = (TEMPLATES / "periastron_out").read_text()
    for tag in ("file_info", "file_ref"):
        (block,) = blocks(template, tag, 1, "periastron_out")
        slots = range(len(job.units))
        wanted = (re.sub("(<OUTFILE_|>out)0", rf"\g<1>{slot}", block) for slot in slots)
        template = template.replace(block, "".join(wanted))
    return template


def install_template(stem: str, text: str) -> str:
    """Named by its contents, since the server reads an output template for every replica."""
    name = f"templates/{stem}_{digest(text)[:10]}"
    if not (PROJECT / name).exists():
        write_atomically(PROJECT / name, text.encode())
    return name


def stage_file(name: str, data: bytes) -> str:
    path = Path(output_of(PROJECT / "bin" / "dir_hier_path", name, cwd=PROJECT).strip())
    if not path.exists():
        write_atomically(path, data)
        path.chmod(0o644)  # For the web server.
    return name


def stage_unit(job: Job, unit: Unit) -> str:
    data = unit.path.read_bytes()
    if unit_id(job.search, unit.path, data) != unit.id:
        raise Refused(f"{unit.path}: changed while it was being staged")
    # A new name for each attempt, since BOINC may yet delete the last one's file.
    return stage_file(f"pa_{unit.id}_{job.attempt}{type_of(unit.path)}", data)


def stage(job: Job, terms: Terms) -> list[str]:
    """Returns the arguments for create_work, but for the app."""
    options = {
        "wu_name": job.name(),
        "wu_template": install_template("periastron_in", input_template(job, terms.options(job))),
        "result_template": install_template("periastron_out", output_template(job)),
        "command_line": job.command_line(),
        **job.bounds(),
        **terms.options(job),
    }
    files = [stage_unit(job, unit) for unit in job.units]
    files += [stage_file(f"pa_{digest(data)}.{kind}", data) for kind, data in job.tables().items()]
    return [*(word for key, value in options.items() for word in (f"--{key}", str(value))), *files]


def create(arguments: list[str]) -> None:
    done = run(PROJECT / "bin" / "create_work", *arguments, cwd=PROJECT)
    # The database refuses a second job of one name: an interrupted run has made this one.
    if done.returncode != 0 and "Duplicate entry" not in done.stderr:
        raise Refused(f"create_work failed, and will be tried again: {done.stderr.strip()[:2000]}")
