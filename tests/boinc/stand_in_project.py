"""A project's folder with our files installed, and stand-ins for BOINC's server tools."""

import gzip
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from support import ROOT, TESTDATA, periastron

PAGE = (ROOT / "docs/boinc-operators.md").read_text()


def from_page(heading, language):
    """The blocks of code in a section of the operator's page."""
    section = PAGE.partition(f"\n## {heading}")[2].partition("\n## ")[0]
    return re.findall(f"```{language}\n(.*?)```", section, re.DOTALL)


def run(*command, cwd, expect=0):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        # The scripts' python3 is the one that runs the tests.
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert expect is None or done.returncode == expect, f"{done.stdout}{done.stderr}"
    return done


def generator_flags(case):
    """A case's flags without its work unit."""
    words = (TESTDATA / case / "flags").read_text().split()[2:]
    return [TESTDATA / case / w if (TESTDATA / case / w).is_file() else w for w in words]


def input_of(case):
    return next((TESTDATA / case).glob("input.*"))


def facts_of(result):
    return Path(result).read_text().splitlines()[4].partition("; ")[2]


class Project:
    def __init__(self, folder, dist):
        self.folder = folder
        self.units = folder / "units"
        for name in ("apps", "bin", "templates"):
            shutil.copytree(dist / name, folder / name, copy_function=self.link_or_copy)
        shutil.copy(dist / "plan_class_spec.xml", folder)
        for name in ("db", "download/0", "upload/0", "tmp_host", "units"):
            (folder / name).mkdir(parents=True)
        self.set_upload_dir("/home/boinc/projects/test/upload")
        self.install("dir_hier_path", 'echo "$PWD/download/0/$1"')
        create_work = Path(__file__).with_name("stand_in_create_work.py")
        self.create_work = f'"{sys.executable}" -IS "{create_work}" "$@"'
        self.install("create_work", self.create_work)

    @staticmethod
    def link_or_copy(source, target):
        """Tests may edit the small files."""
        (os.link if Path(source).stat().st_size > 10_000 else shutil.copy)(source, target)

    def set_upload_dir(self, path):
        """A new project's config.xml, with what the operator's page adds."""
        blocks = from_page("From source", "xml")
        daemons = "".join(block for block in blocks if block.startswith("<daemon>"))
        settings = "".join(block for block in blocks if not re.match("<(daemon|app)>", block))
        (self.folder / "config.xml").write_text(
            f"<boinc><config><upload_dir>{path}</upload_dir>\n{settings}</config>\n"
            f"<daemons>{daemons}</daemons></boinc>"
        )

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def install(self, tool, script):
        path = self.folder / "bin" / tool
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def add_unit(self, case, name="unit", dm=None):
        """A copy with another DM is another work unit, with the same rows."""
        data = input_of(case).read_bytes()
        if dm is not None:
            data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
            data = data[:104] + struct.pack("<d", dm) + data[112:]
        path = self.units / (name + input_of(case).suffix)
        path.write_bytes(data)
        return path

    def make_work(self, *flags, expect=0):
        script = self.folder / "bin/periastron_make_work"
        return run(script, "units", *flags, cwd=self.folder, expect=expect)

    def split(self, case, n_parts, *flags):
        """Makes jobs for a case, at the length that splits its bank into so many parts."""
        self.add_unit(case)
        planned = self.make_work(*generator_flags(case), "--dry-run").stdout
        minutes = float(re.search(r"(\S+) core-minutes", planned)[1]) / (n_parts - 0.5)
        self.make_work(*generator_flags(case), "--job-minutes", minutes, *flags)
        assert len(self.jobs()) == n_parts
        return self.jobs()

    def jobs(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("db/*.json"))]

    def staged(self, job, open_name):
        name = next(file["name"] for file in job["files"] if file["open_name"] == open_name)
        return self.folder / "download/0" / name

    def result_xml(self, job, replica, upload_url=""):
        """As the transitioner fills in the output template."""
        text = (self.folder / job["result_template"]).read_text()
        text = re.sub(r"<OUTFILE_(\d+)/>", rf"{job['wu_name']}_{replica}_r1234567_\1", text)
        return re.sub("</?output_template>", "", text.replace("<UPLOAD_URL/>", upload_url))

    def uploads(self, job, replica=0):
        names = re.findall("<file_name>(.*?)</file_name>", self.result_xml(job, replica))
        return [self.folder / "upload/0" / name for name in names]

    def compute(self, job, replica=0):
        """Plays a host, without BOINC."""
        files = {file["open_name"]: self.staged(job, file["open_name"]) for file in job["files"]}
        uploads = self.uploads(job, replica)
        files |= {f"out{slot}": path for slot, path in enumerate(uploads)}
        words = [files.get(word, word) for word in job["command_line"].split()]
        periastron(*words, "--engine", "cpu", "--nthreads", 1, cwd=self.folder / "tmp_host")
        return uploads

    def script(self, name, *arguments, expect=0):
        """As the daemons call one: through a shell, from a folder beside bin."""
        command = " ".join([f"../bin/periastron_{name}", *map(str, arguments)])
        return run("sh", "-c", command, cwd=self.folder / "tmp_host", expect=expect)

    def validate_pair(self, job):
        first, second = self.uploads(job, 0), self.uploads(job, 1)
        self.script("check", *first)
        self.script("check", *second)
        self.script("compare", *first, *second)

    def assimilate(self, job):
        return self.script("assimilate", 17, *self.uploads(job))

    def results(self):
        return sorted(self.folder.glob("periastron/results/**/*.cand"))
