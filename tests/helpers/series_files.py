"""Reads the series that we write, and measures pulsars in them, without the program's help."""

import struct

import numpy as np
from support import periastron, rows_of

DELAY_S = 1 / 2.41e-4  # For a DM of 1 at 1 MHz.


def read_series(path):
    data = path.read_bytes()
    if path.suffix == ".dat":
        return np.frombuffer(data, "<f4").astype(float)
    if path.suffix == ".tim":
        return np.frombuffer(data[data.index(b"HEADER_END") + 10 :], "<f4").astype(float)
    (scale,), (count,) = struct.unpack_from("<d", data, 112), struct.unpack_from("<I", data, 128)
    if path.suffix == ".binary":
        values = np.frombuffer(data[1168:], "i1")
    else:
        values = np.stack(np.divmod(np.frombuffer(data[1168:], "u1"), 16), 1).ravel()
    assert len(values) == count
    return values / scale


def pulses(turns, duty):
    """Gaussian pulses at whole turns."""
    return np.exp(-4 * np.log(2) * ((turns + 0.5) % 1 - 0.5) ** 2 / duty**2)


def matched_snr(samples, template):
    """Against the noise that is left without the template."""
    shape, centred = template - template.mean(), samples - samples.mean()
    shape /= np.linalg.norm(shape)
    strength = centred @ shape
    return strength / (centred - strength * shape).std()


def simulate(path, *flags, **named):
    """Keywords are flags, with _ for -."""
    words = [word for key, value in named.items() for word in ("--" + key.replace("_", "-"), value)]
    periastron("simulate", *flags, *words, "-o", path)
    return path


def search(folder, *flags, bank="1000 0 0\n"):
    """The rows as numbers: frequency, period, radius, phase, power, significance, harmonics."""
    (folder / "bank").write_text(bank)
    result = folder / "result"
    result.unlink(missing_ok=True)
    periastron("--engine", "cpu", "-t", folder / "bank", "-o", result, *flags)
    return np.array([row.split() for row in rows_of(result)], float).reshape(-1, 7)
