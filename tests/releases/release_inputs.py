"""Small inputs with one bright pulsar, each made so that some flag matters."""

import shutil

import numpy as np
from support import TESTDATA
from telescope_files import write_wapp

N_SAMPLES, N_CHANNELS, SAMPLE_TIME_US = 8192, 16, 256
SPIN_HZ, OTHER_SPIN_HZ = 81.3, 53.1
TEXTS = {
    "two.bank": "1000 0 0\n700 0.1 1\n",
    "other.bank": "900 0.001 2\n",
    "bad.bank": "700 0.1 1\n700 x 1\n",
    "mains.zap": "59 61\n",
    "harmonic.zap": "160 165\n",
    "pulsar.zap": "80 83\n",
    "bad.zap": "59 sixty\n",
    # A centre and a width each, which is not what the extension says.
    "harmonic-width.zap": "162.6 4\n",
    "pulsar-width.zap": "81.3 4\n",
    "empty.binary": "",
    "notes.txt": "No data here.\n",
}


def split_samples(path, dtype):
    """The header and the samples of a simulated file with channels."""
    data, size = path.read_bytes(), N_SAMPLES * N_CHANNELS * np.dtype(dtype).itemsize
    return data[:-size], np.frombuffer(data[-size:], dtype).reshape(N_SAMPLES, N_CHANNELS)


def write_flawed_filterbanks(folder):
    header, samples = split_samples(folder / "a.fil", "u1")
    with_burst = samples.copy()
    with_burst[4000:4004] = 255
    for name, flawed in {
        "flipped.fil": samples[:, ::-1],
        "signed.fil": samples - np.uint8(samples.mean()),
        "burst.fil": with_burst,
    }.items():
        (folder / name).write_bytes(header + flawed.tobytes())


def write_two_beams(folder):
    """Our pulsar is in the second beam, and another in the first."""
    keys = {"isalfa": 1, "sum": 1, "wapp_time": SAMPLE_TIME_US}
    path = write_wapp(folder / "beams.wapp", np.ones((1, 1, N_CHANNELS)), **keys)
    beams = [split_samples(folder / name, "<u4")[1] for name in ("other.wapp", "a.wapp")]
    path.write_bytes(path.read_bytes()[: -4 * N_CHANNELS] + np.stack(beams, axis=1).tobytes())


def write_altered_results(folder):
    text = (folder / "a.cand").read_text()
    (folder / "cut.cand").write_text(text.replace("%DONE%", ""))
    for name, factor in {"near.cand": 1.005, "far.cand": 1.035}.items():
        lines = [line.split(" ") for line in text.splitlines()]
        best = next(words for words in lines if words[0][:1].isdigit())
        best[4] = f"{float(best[4]) * factor:g}"
        (folder / name).write_text("".join(" ".join(words) + "\n" for words in lines))


def write_inputs(release, folder):
    def run(line):
        release.run(*line.split(), cwd=folder)

    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    shutil.copy(TESTDATA / "five/reference.cand", folder / "original.cand")
    shape = f"--samples {N_SAMPLES} --sample-time-us {SAMPLE_TIME_US} --channels {N_CHANNELS}"
    simulate = f"simulate {shape} --snr 40 --duty 0.1 --dm 40"
    for name in ("a.fil", "a.wapp", "a.binary", "a.bin4", "a.tim", "a.dat"):
        run(f"{simulate} --spin {SPIN_HZ} -o {name}")
    for name in ("other.wapp", "other.binary"):
        run(f"{simulate} --spin {OTHER_SPIN_HZ} --seed 2 -o {name}")
    # Long enough for an orbit to show, and for a survey to build a bank of several.
    binary = f"--spin {SPIN_HZ} --orbit 700:0.1:1 --duty 0.2 --snr 40"
    for dm in (10, 20, 30):
        run(f"simulate {binary} --samples 32768 --sample-time-us 4000 --dm {dm} -o long{dm}.tim")
    run("-i a.binary -t two.bank -B 100 --engine cpu -o a.cand")
    run("dedisperse a.fil --dm 20:60:20 --format sigproc -o series")
    run("survey a.fil --dm 20:60:20 -t two.bank --engine cpu -o surveyed")
    (folder / "cut.binary").write_bytes((folder / "a.binary").read_bytes()[:2000])
    write_flawed_filterbanks(folder)
    write_two_beams(folder)
    write_altered_results(folder)


def link_inputs(inputs, folder):
    """Makes a folder to run in, where whatever is not a link is the run's own."""
    folder.mkdir(exist_ok=True)
    for path in inputs.iterdir():
        (folder / path.name).symlink_to(path)
    return folder
