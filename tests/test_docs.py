"""The manual names only pages, files and flags that exist."""

import re

import pytest
from support import ROOT, periastron

pytestmark = pytest.mark.unsanitized

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

LONG_FLAG = r"(?<![\w-])--[a-z][\w-]*"
# Of programs that are not ours.
FOREIGN_FLAGS = {
    "cluster.md": {"--configfile", "--cores", "--dry-run", "--profile"},
    "library.md": {"--cflags", "--libs"},
    "boinc-operators.md": {"--init_script", "--compare_script", "--script", "--mod"}
    | {"--priority_order"},
}


def links_of(page):
    found = re.findall(r'\]\(([^)\s]+)\)|src="([^"]+)"', page.read_text())
    return [link for link in map("".join, found) if "://" not in link]


def anchors_of(page):
    """As git hosts make them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@each_page
def test_links_lead_somewhere(page):
    assert [link for link in links_of(page) if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {ROOT / link for link in links_of(PAGES[0])}


@each_page
def test_paths_exist(page):
    folders = "src|tests|kernels|bench|boinc|testdata"
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.*-]*[\w*]", page.read_text())
    assert [path for path in paths if not any(ROOT.glob(path))] == []


@each_page
def test_source_files_named_without_their_folder_exist(page):
    names = re.findall(r"`([a-z][\w*]*\.(?:c|h|cl|py))`", page.read_text())
    folders = [ROOT / folder for folder in ("include", "src", "tests", "kernels", "bench", "boinc")]
    assert [name for name in names if not any(any(f.rglob(name)) for f in folders)] == []


@pytest.fixture(scope="module")
def flags_by_command():
    listing = periastron("--help").stdout.partition("\nCommands:\n")[2]
    commands = re.findall(r"^  ([a-z]+) ", listing, re.M)
    assert "survey" in commands
    return {
        command: set(re.findall(LONG_FLAG, periastron(command, "--help").stdout))
        for command in commands
    }


@each_page
def test_flags_exist(page, flags_by_command):
    paths = [*ROOT.glob("bench/*.py"), *ROOT.glob("boinc/*.py")]
    scripts = "".join(path.read_text() for path in paths)
    known = set().union(
        *flags_by_command.values(),
        re.findall(rf'"({LONG_FLAG})"', scripts),
        FOREIGN_FLAGS.get(page.name, ()),
    )
    assert set(re.findall(LONG_FLAG, page.read_text())) - known == set()


@each_page
def test_flags_beside_a_command_are_its_own(page, flags_by_command):
    text = page.read_text().replace("\\\n", " ")
    wrong = [
        (command, flag)
        for command, rest in re.findall(r"(?:^ *|`|build/)periastron ([a-z]*)([^`\n]*)", text, re.M)
        for flag in re.findall(LONG_FLAG, rest)
        if flag not in flags_by_command.get(command or "search", ())
    ]
    assert wrong == []
