"""The survey's page, in a real browser."""

import html
import json
import re
import shutil
import subprocess

import pytest
from pulsar_data import Pulsar, candidates_of, write_series
from support import periastron

SOURCE = "</title><img src=x>&amp;'\""

# Uses the page as a reader would, and leaves what it sees in the page for --dump-dom.
READER = """
<script>
(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const column = (index) => all('#candidates tbody tr').map((row) => row.cells[index].textContent);
  const click = (index) => { all('th button')[index].click(); return column(index); };
  const seen = {
    heading: document.querySelector('h1').textContent,
    settings: document.getElementById('settings').textContent,
    strays: all('img, script[src], link[rel=stylesheet]').length,
    loaded: performance.getEntriesByType('resource').length,
    links: all('a').map((link) => link.getAttribute('href')),
    ids: all('[id]').map((part) => part.id),
    rising: click(1), falling: click(1), strengths: click(6), weakest: click(6), ranks: click(0),
  };
  const pictures = all('image').map((picture) => new Promise((resolve) => {
    const image = new Image();
    image.onload = image.onerror = () => resolve(image.naturalWidth);
    image.src = picture.getAttribute('href');
  }));
  seen.widths = await Promise.all(pictures);
  document.dispatchEvent(new KeyboardEvent('keydown', { key: 'j' }));
  seen.top = document.getElementById('candidate-1').getBoundingClientRect().top;
  document.querySelector('[data-hides=noise]').click();
  seen.shown = all('#candidates tbody tr').filter((row) => row.offsetParent).length;
  document.body.textContent = 'SEEN' + JSON.stringify(seen) + 'SEEN';
})();
</script>
"""


def use_page(folder, script):
    browser = shutil.which("chromium")
    if not browser:
        pytest.skip("needs Debian's chromium")
    page = folder / "used.html"
    page.write_text((folder / "index.html").read_text().replace("</body>", script + "</body>"))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=5000", "--dump-dom"]
    dump = subprocess.run(
        [browser, *flags, page.as_uri()], capture_output=True, text=True, timeout=300, check=True
    )
    return json.loads(html.unescape(re.search(r"SEEN(\{.*\})SEEN", dump.stdout)[1]))


@pytest.mark.unsanitized
def test_the_page_sorts_filters_and_keeps_text_as_text(tmp_path):
    spins = {9.13: 30, 104.9: 40, 23.77: 25}
    samples = sum(
        Pulsar(spin_hz, snr=snr, width=0.2).observe(1 << 14, 1e-3, seed=snr)
        for spin_hz, snr in spins.items()
    )
    path = write_series(tmp_path / "<img src=y>.tim", samples, 1e-3, dm=30, source_name=SOURCE)
    noise = Pulsar(1, snr=0).observe(1 << 14, 1e-3)
    paths = [path, write_series(tmp_path / "noise.tim", noise, 1e-3, dm=90, source_name=SOURCE)]
    bank = tmp_path / "many.bank"
    bank.write_text("1000 0 0\n" + "".join(f"20 0.1 {n / 20}\n" for n in range(120)))
    folder = tmp_path / "out"
    periastron("survey", *paths, "-t", bank, "--engine", "cpu", "--fold", 2, "-o", folder)

    seen = use_page(folder, READER)
    assert seen["heading"] == SOURCE and path.name in seen["settings"]
    assert seen["strays"] == seen["loaded"] == 0
    for link in seen["links"]:
        assert link[1:] in seen["ids"] if link[0] == "#" else (folder / link).is_file()
    assert seen["widths"] and all(seen["widths"])

    assert seen["rising"] == sorted(seen["rising"], key=float) != sorted(seen["rising"])
    assert seen["falling"] == seen["rising"][::-1]
    first, second, *unfolded = seen["strengths"]
    assert float(first) > float(second) and set(unfolded) == {""}
    assert seen["weakest"] == [second, first, *unfolded]
    assert seen["ranks"] == [str(rank + 1) for rank in range(len(seen["ranks"]))]
    assert abs(seen["top"]) < 2
    n_significant = sum(row["significance"] >= 2 for row in candidates_of(folder))
    assert len(spins) <= seen["shown"] == n_significant < len(seen["ranks"])


# Marks the folds, and after a reload saves what the page has remembered.
MARKER = """
<script>
(async () => {
  const press = (...keys) => keys.forEach((key) =>
    document.dispatchEvent(new KeyboardEvent('keydown', { key })));
  const chosen = () => document.querySelector('.current').id;
  if (!sessionStorage.steps) {
    const steps = [];
    for (const key of ['j', 'p', 'n', 'k', 'I', 'n', 'k', 'u', 'j', 'j']) {
      press(key);
      steps.push(chosen().slice(-1));
    }
    document.querySelector('#candidate-4 [data-mark=noise]').click();
    sessionStorage.steps = steps.join('');
    return location.reload();
  }
  let saved;
  URL.createObjectURL = (blob) => { saved = blob; return '#'; };
  HTMLAnchorElement.prototype.click = function () { saved.name = this.download; };
  press('s');
  const texts = (selector) => [...document.querySelectorAll(selector)].map((x) => x.textContent);
  const seen = {
    steps: sessionStorage.steps, name: saved.name, csv: await saved.text(), tally: texts('#tally'),
    column: texts('#candidates td:last-child').slice(0, 4), pressed: texts('[aria-pressed=true]'),
  };
  document.body.textContent = 'SEEN' + JSON.stringify(seen) + 'SEEN';
})();
</script>
"""


@pytest.mark.unsanitized
def test_folds_are_marked_by_keyboard_and_the_marks_saved(tmp_path):
    samples = sum(
        Pulsar(spin_hz, width=0.2).observe(1 << 14, 1e-3, seed=int(spin_hz))
        for spin_hz in (9.13, 104.9, 23.77, 61.3)
    )
    path, folder = write_series(tmp_path / "a.tim", samples, 1e-3, dm=30), tmp_path / "out"
    periastron("survey", path, "--no-orbits", "--engine", "cpu", "--fold", 4, "-o", folder)
    seen = use_page(folder, MARKER)
    assert seen["steps"] == "1232343344"
    assert seen["column"] == ["pulsar", "interference", "", "noise"]
    assert seen["pressed"] == ["Pulsar", "Interference", "Noise"]
    assert seen["tally"] == ["3 of 4 marked"] and seen["name"] == "marks.csv"
    rows = candidates_of(folder)
    assert seen["csv"].splitlines() == ["rank,frequency_hz,dm,mark"] + [
        f"{rank},{rows[rank - 1]['frequency_hz']:.9f},30.0000,{mark}"
        for rank, mark in ((1, "pulsar"), (2, "interference"), (4, "noise"))
    ]
