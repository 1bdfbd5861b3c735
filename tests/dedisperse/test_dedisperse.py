import os
import re
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from series_files import DELAY_S, matched_snr, pulses, read_series, search, simulate
from support import PROGRAM, periastron, shared_file
from telescope_files import info, read, write_sigproc

N_CHANNELS, SAMPLE_TIME_S = 32, 1e-4
MHZ = 1500.0 - 3 * np.arange(N_CHANNELS)


def noise(length=40001):
    return np.random.default_rng(1).normal(size=(length, N_CHANNELS))


def filterbank(folder, sigmas, **changes):
    """On a band that is far from flat."""
    values = (50 + sigmas) * np.linspace(1, 4, N_CHANNELS)
    keys = {"nbits": 32, "tsamp": SAMPLE_TIME_S, "foff": -3.0, **changes}
    return write_sigproc(folder / "in.fil", values, **keys)


def delays(dm):
    return np.rint(dm * DELAY_S * (MHZ**-2 - MHZ[0] ** -2) / SAMPLE_TIME_S).astype(int)


def shifted_sum(sigmas, dm):
    padded = np.pad(sigmas, ((0, delays(dm).max()), (0, 0)))
    rows = [padded[d:, c][: len(sigmas)] for c, d in enumerate(delays(dm))]
    return np.sum(rows, 0) / np.sqrt(N_CHANNELS)


def one_series(path, dm, *flags):
    """The series, and the messages."""
    flags = ["--dm", dm, "--format", "sigproc", *flags]
    done = periastron("dedisperse", path, *flags, "-o", path.parent / "out")
    return read_series(path.parent / "out" / f"{path.stem}_DM{dm:.2f}.tim"), done.stderr


@pytest.mark.parametrize("dm", [0, 333, 9000])
def test_a_series_is_the_sum_of_flattened_and_shifted_channels(tmp_path, dm):
    sigmas = noise()
    path = filterbank(tmp_path, sigmas)
    series, log = one_series(path, dm)
    assert np.abs(series - shifted_sum(sigmas, dm)).max() < 0.1
    assert "masked" not in log


def test_every_trial_gathers_its_own_pulse(tmp_path):
    """Among the pulses are some that cross from one block of spectra into the next."""
    sigmas, dms = 0.01 * noise(), np.arange(0, 400, 4)
    starts = np.roll(100 + 390 * np.arange(len(dms)), 50)
    for dm, start in zip(dms, starts, strict=True):
        sigmas[start + delays(dm), np.arange(N_CHANNELS)] += 0.15
    flags = ["--dm", "0:396:4", "--format", "sigproc", "--no-mask", "-o", tmp_path]
    periastron("dedisperse", filterbank(tmp_path, sigmas), *flags)
    for dm, start in zip(dms, starts, strict=True):
        series = read_series(tmp_path / f"in_DM{dm:.2f}.tim")
        assert len(series) == len(sigmas)
        assert series[start - 7 : start + 8].sum() > 0.6 * 15 * np.sqrt(N_CHANNELS), dm


def test_threads_and_vectors_change_no_byte(tmp_path):
    sigmas = noise()
    sigmas[20000:20010] += 30
    path, outputs = filterbank(tmp_path, sigmas), []
    for threads, vectors in [(1, "plain"), (3, "avx2"), (2, "avx512")]:
        flags = ["--dm", "0:50", "--nthreads", threads, "-o", tmp_path / vectors]
        periastron("dedisperse", path, *flags, env={"PERIASTRON_VECTORS": vectors})
        outputs.append({file.name: file.read_bytes() for file in (tmp_path / vectors).iterdir()})
    assert len(outputs[0]) > 20
    assert outputs[0] == outputs[1] == outputs[2]


def files_of(path, folder, *flags):
    """The files of trials that share subbands, with what is printed of them; and the log."""
    done = periastron("dedisperse", path, "--dm", "300:320:1", *flags, "-o", folder)
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    assert len(files) >= 21
    return (files, done.stdout.replace(str(folder), "")), done.stderr


def flawed_filterbank(folder, bits):
    sigmas = noise(100001)
    sigmas[32760:32775] += 12
    sigmas[50000:60000, 3] += 8
    return filterbank(folder, sigmas, nbits=bits)


@pytest.mark.parametrize("kind", ["presto", "bin4"])
def test_the_least_memory_changes_no_byte(tmp_path, kind):
    path, flags = flawed_filterbank(tmp_path, 32), ["--engine", "cpu", "--format", kind]
    refused = ["dedisperse", path, "--dm", "300:320:1", *flags, "-o", tmp_path / "parts"]
    log = periastron(*refused, "--memory-limit", 1, expect=4).stderr
    assert "raise --memory-limit" in log and not list(tmp_path.glob("parts/*"))
    limit = re.search(r"need (\d+) MiB", log)[1]
    in_parts, _ = files_of(path, tmp_path / "parts", *flags, "--memory-limit", limit)
    assert in_parts == files_of(path, tmp_path / "whole", *flags)[0]


@pytest.mark.unsanitized
@pytest.mark.parametrize("bits", [8, 32])
def test_a_device_changes_no_byte_however_little_it_holds(tmp_path, bits):
    path, flags = flawed_filterbank(tmp_path, bits), ["--format", "presto", "--engine"]
    on_cpu, log = files_of(path, tmp_path / "cpu", *flags, "cpu")
    assert "masked" in log
    flags += ["opencl", "--device-memory-limit"]
    fallen_back, log = files_of(path, tmp_path / "none", *flags, 1)
    assert fallen_back == on_cpu and "the CPU takes over the channels" in log
    least = re.search(r"the channels need (\d+) MiB of device memory", log)[1]
    for limit in (least, "500"):
        assert files_of(path, tmp_path / limit, *flags, limit, "--no-fallback")[0] == on_cpu
    refused = ["dedisperse", path, "--dm", 300, *flags, 1, "--no-fallback", "-o", tmp_path / "no"]
    assert "--no-fallback forbids" in periastron(*refused, expect=1).stderr


def test_downsampling_averages_spectra(tmp_path):
    sigmas = noise()
    series, _ = one_series(filterbank(tmp_path, sigmas), 0, "--downsample", 3)
    expected = shifted_sum(sigmas, 0)[:39999].reshape(-1, 3).sum(1) / np.sqrt(3)
    assert np.abs(series - expected).max() < 0.15
    assert read(tmp_path / "out" / "in_DM0.00.tim", count=0)["sample_time_s"] == pytest.approx(3e-4)


TIME = np.arange(40001)
INTERFERENCE = {
    "radar": (np.s_[:, 7], 30.0 * (TIME % 100 < 3), 0.04),
    "hum": (np.s_[:, 7], 1.5 * np.sin(TIME / 20), 0.04),
    "passing": (np.s_[9000:12000, 3:6], 8.0, 0.02),
    "spark": (np.s_[16380:16390], 40.0, 0.002),
    "two colours": (
        np.s_[9000:9008],
        np.kron([[60, 25], [0, 0], [25, 60], [0, 0]], np.ones((2, 16))),
        0.002,
    ),
    "flash": (np.s_[30000:30200], 0.5, 0.02),
    "dropout": (np.s_[5000:6500], -50.0, 0.08),
    "gain step": (np.s_[20000:], 20.0, 0.25),
}


@pytest.mark.parametrize("kind", INTERFERENCE)
def test_interference_is_masked_and_the_rest_kept(tmp_path, kind):
    where, strength, most_lost = INTERFERENCE[kind]
    sigmas = noise()
    clean = shifted_sum(sigmas, 10)
    sigmas[where] += strength
    path = filterbank(tmp_path, sigmas)
    series, log = one_series(path, 10)
    assert "masked" in log
    assert np.mean((series - clean) ** 2) < most_lost
    assert np.abs(np.fft.rfft(series)).max() ** 2 / len(series) < 16
    unmasked, _ = one_series(path, 10, "--no-mask")
    assert np.abs(np.fft.rfft(unmasked - series)).max() ** 2 / len(series) > 5


@pytest.mark.parametrize("dm, spin, duty", [(30, 5, 0.02), (100, 3, 0.005), (10, 7, 0.005)])
def test_bright_dispersed_pulses_are_not_taken_for_bursts(tmp_path, dm, spin, duty):
    pulsar = {"dm": dm, "spin": spin, "duty": duty, "snr": 120}
    path = simulate(tmp_path / "a.fil", samples=1 << 15, sample_time_us=128, channels=32, **pulsar)
    template = pulses(spin * np.arange(1 << 15) * 128e-6, duty)
    masked, unmasked = (one_series(path, dm, *flags)[0] @ template for flags in ([], ["--no-mask"]))
    assert masked > 0.95 * unmasked


def test_weak_undispersed_interference_stays_at_dm_0(tmp_path):
    hum = np.sin(2 * np.pi * 60 * TIME * SAMPLE_TIME_S)
    series, _ = one_series(filterbank(tmp_path, noise() + 0.05 * hum[:, None]), 0)
    assert matched_snr(series, hum) == pytest.approx(0.05 * np.sqrt(32 * 40001 / 2), rel=0.1)


def test_a_drifting_level_leaves_no_comb(tmp_path):
    series, _ = one_series(filterbank(tmp_path, noise() + TIME[:, None] * 1e-5), 0)
    assert np.abs(np.fft.rfft(series * np.hanning(len(series)))[20:]).max() ** 2 / 15000 < 16


def test_ignored_and_dead_channels_count_as_zero(tmp_path):
    sigmas = noise(5000)
    sigmas[:, 30] = 0
    series, log = one_series(filterbank(tmp_path, sigmas), 0, "--ignore-mhz", "1496:1500,1471:1469")
    sigmas[:, [0, 1, 10]] = 0
    assert np.abs(series - shifted_sum(sigmas, 0)).max() < 0.2
    assert "12.5%" in log


def test_a_binary_pulsar_goes_from_wapp_through_work_units_to_the_top(tmp_path):
    orbit = {"orbit": "90:0.02:1", "spin": 123.4, "duty": 0.15, "dm": 60, "snr": 150}
    path = simulate(tmp_path / "a.wapp", samples=1 << 17, sample_time_us=256, channels=32, **orbit)
    times = np.arange(1 << 17) * 256e-6
    template = pulses(123.4 * (times + 0.02 * np.sin(2 * np.pi * times / 90 + 1)), 0.15)
    snr = {}
    for kind in ("dat", "bin4", "binary"):
        periastron("dedisperse", path, "--dm", "0:120:60", "--format", kind, "-o", tmp_path)
        snr[kind] = matched_snr(read_series(tmp_path / f"a_DM60.00.{kind}"), template)
    assert snr["dat"] > 0.93 * 150
    assert min(snr["bin4"], snr["binary"]) > 0.98 * snr["dat"]

    bank = "1000 0 0\n90 0.02 4.14\n90 0.02 1\n90 0.01 1\n"
    (tmp_path / "zap").write_text("59 61\n")
    for flags in ([], ["-W", "-l", tmp_path / "zap", "-P", 3]):
        best = search(tmp_path, "-i", tmp_path / "a_DM60.00.bin4", *flags, bank=bank)[0]
        assert best[:4] == pytest.approx([123.4, 90, 0.02, 1], rel=2e-4)
    assert "dm=60 " in (tmp_path / "result").read_text()


@pytest.mark.parametrize("kind", ["bin4", "binary"])
def test_work_units_have_unit_variance_even_from_correlated_channels(tmp_path, kind):
    sigmas = noise()
    path = filterbank(tmp_path, sigmas + np.roll(sigmas, 1, 1))
    periastron("dedisperse", path, "--dm", "0:7:7", "--format", kind, "-o", tmp_path)
    series = read_series(tmp_path / f"in_DM0.00.{kind}")
    assert len(series) == (40000 if kind == "bin4" else 40001)
    assert series.var() == pytest.approx(1, abs=0.01)
    assert np.corrcoef(series, shifted_sum(sigmas, 0)[: len(series)])[0, 1] > 0.99


@pytest.mark.parametrize("name", ["sigproc/28.fil", "psrfits/28.fits"])
def test_the_real_burst_shows_at_dm_475(tmp_path, name):
    flags = ["--dm", "0:950:25", "--format", "presto", "-o", tmp_path]
    done = periastron("dedisperse", shared_file("data/" + name), *flags)
    assert re.search(r"Brightest sample: 1\d\.\d sigma at DM 475, sample 1602 ", done.stdout)
    series = read_series(tmp_path / "28_DM475.00.dat")
    assert series.argmax() == 1602
    assert series[1601:1604].sum() / np.sqrt(3) / series.std() > 13


def test_list_prints_the_plan_and_close_trials_get_their_own_names(tmp_path):
    path = filterbank(tmp_path, noise(2000))
    assert periastron("dedisperse", path, "--dm", "1:2:0.5", "--list").stdout == "1\n1.5\n2\n"
    periastron("dedisperse", path, "--dm", "1:1.002:0.001", "--name", "x", "-o", tmp_path / "a/b")
    files = sorted((tmp_path / "a/b").iterdir())
    assert [file.name for file in files] == [f"x_DM1.00{i}0.bin4" for i in range(3)]
    assert [record["dm"] for record in info(*files)[0]] == [1, 1.001, 1.002]


def start(path, dms, folder, limit=None):
    def restrict():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # As under nohup.
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    command = [PROGRAM, "dedisperse", path, "--dm", dms, "--nthreads", "2", "-o", folder]
    return subprocess.Popen(command, preexec_fn=restrict, stderr=subprocess.PIPE, text=True)


def test_more_series_than_file_handles(tmp_path):
    path = filterbank(tmp_path, noise(2000))
    with start(path, "0:99:1", tmp_path / "out", (resource.RLIMIT_NOFILE, 24)) as process:
        assert process.wait() == 0
    assert len(list((tmp_path / "out").glob("*.bin4"))) == 100


def test_a_full_disk_leaves_earlier_files_and_nothing_else(tmp_path):
    path, earlier = filterbank(tmp_path, noise()), tmp_path / "out" / "in_DM1.00.bin4"
    earlier.parent.mkdir()
    earlier.write_text("earlier")
    with start(path, "0:9:1", earlier.parent, (resource.RLIMIT_FSIZE, 9000)) as process:
        assert re.search(r"in_DM\d.00.bin4: cannot write", process.communicate()[1])
    assert process.returncode == 3
    assert [file.read_text() for file in earlier.parent.iterdir()] == ["earlier"]


def start_long(folder):
    """Returns once the first series has been begun."""
    path = filterbank(folder, noise())
    with path.open("ab") as file:
        file.truncate(path.stat().st_size + (1 << 31))  # Sparse, and never read to its end.
    process = start(path, "0:99:1", folder / "out")
    while process.poll() is None and not list((folder / "out").glob("*")):
        time.sleep(0.002)
    return process


def test_ctrl_c_leaves_nothing(tmp_path):
    with start_long(tmp_path) as process:
        process.send_signal(signal.SIGINT)
        assert "stopped" in process.communicate()[1]
    assert process.returncode == 130
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGXFSZ, signal.SIGHUP])
def test_a_repeated_signal_does_not_kill(tmp_path, number):
    """`timeout` sends two. A driver's compiler would catch the first, and let the next one kill."""
    with start_long(tmp_path) as process:
        for _ in range(2000):
            os.kill(process.pid, number)
        process.terminate()
        assert "stopped" in process.communicate()[1]
    assert process.returncode == 130
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    "flags, cause",
    [
        ([], "--dm LOW:HIGH"),
        (["--dm", "9:1"], "runs downwards"),
        (["--dm", "-1:5"], "outside the range"),
        (["--dm", "0:5:0"], "--dm step"),
        (["--dm", "0:5:"], "not a number"),
        (["--dm", "0:1:2:3"], "LOW:HIGH:STEP"),
        (["--dm", "0:50000"], "in.fil: --dm: at DM 50000 a pulse takes"),
        (["--dm", "0:50:0.0001"], "more than 100000 trials"),
        (["--dm", 1, "--format", "fits"], "--format takes"),
        (["--dm", 1, "--name", "a/b"], "--name"),
        (["--dm", 1, "--name", "a.binary"], "would not be read at 4 bits"),
        (["--dm", 1, "--downsample", 3000], "more than the observation's 2000"),
        (["--dm", 1, "--ignore-mhz", "1400-1410"], "is not LOW:HIGH"),
        (["--dm", 1, "--ignore-mhz", "0:2000"], "leaves no channel"),
    ],
)
def test_bad_flags_name_their_cause(tmp_path, flags, cause):
    path = filterbank(tmp_path, noise(2000))
    assert cause in periastron("dedisperse", path, *flags, "-o", tmp_path, expect=4).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["in.fil"]


def test_inputs_with_nothing_to_dedisperse_are_refused(tmp_path):
    flags = ["--dm", 0, "-o", tmp_path / "out"]
    series = simulate(tmp_path / "a.tim", samples=100)
    assert "is a time series" in periastron("dedisperse", series, *flags, expect=4).stderr
    constant = filterbank(tmp_path, 0 * noise(2000))
    assert "every channel" in periastron("dedisperse", constant, *flags, expect=4).stderr
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("length", [2, 17, 1025, 16385])
def test_extreme_values_and_lengths_give_finite_series(tmp_path, length):
    sigmas = noise(length)
    sigmas[length // 2, :8] = [5e37, -5e37] * 4
    for flags in ([], ["--no-mask"]):
        series, _ = one_series(filterbank(tmp_path, sigmas), 0, *flags)
        assert len(series) == length
        assert np.isfinite(series).all()
