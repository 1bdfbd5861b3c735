"""Stands in for BOINC's bin/create_work, by the rules in its source, and writes db/NAME.json."""

import argparse
import hashlib
import json
import re
import sys
from pathlib import Path

NUMBERS = ("rsc_fpops_est", "rsc_fpops_bound", "rsc_memory_bound", "rsc_disk_bound", "delay_bound")
COUNTS = ("min_quorum", "target_nresults", "max_error_results", "max_total_results")
COUNTS += ("max_success_results",)
DEFAULTS = {"credit": 0.0, "batch": 0, "priority": 0}


def elements(tag, text):
    return re.findall(f"<{tag}>(.*?)</{tag}>", text, re.DOTALL)


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in ("appname", "wu_name", "wu_template", "result_template", "command_line"):
        parser.add_argument(f"--{name}", required=True)
    for name in NUMBERS:
        parser.add_argument(f"--{name}", type=float, required=True)
    for name, default in (DEFAULTS | dict.fromkeys(COUNTS, 1)).items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("files", nargs="+")
    job = vars(parser.parse_args())
    if not Path("apps", job["appname"]).is_dir():
        sys.exit("create_work: app not found")
    template = Path(job["wu_template"]).read_text()
    for name in (*NUMBERS, *COUNTS, "batch"):  # The template overrides the command line.
        job[name] = type(job[name])([*elements(name, template), job[name]][0])
    assert job["target_nresults"] <= job["max_success_results"] <= job["max_total_results"]
    assert job["max_error_results"] <= job["max_total_results"] and job["delay_bound"] < 2**31
    assert len(job["result_template"]) < 64 and len(job["command_line"].split()) < 90
    assert Path(job["result_template"]).read_text().startswith("<output_template>\n")
    infos, open_names = elements("file_info", template), elements("open_name", template)
    assert elements("number", template) == elements("file_number", template)
    assert elements("number", template) == [str(i) for i in range(len(infos))]
    job["files"] = [
        {
            "name": name,
            "open_name": open_name,
            "marks": re.findall(r"<(\w+)/>", info),
            "md5": hashlib.md5(Path("download/0", name).read_bytes()).hexdigest(),
            "nbytes": Path("download/0", name).stat().st_size,
        }
        for name, open_name, info in zip(job["files"], open_names, infos, strict=True)
    ]
    record = Path("db", job["wu_name"] + ".json")
    if record.exists():
        sys.exit(f"Database error: Duplicate entry '{job['wu_name']}' for key 'name'")
    record.write_text(json.dumps(job))


main()
