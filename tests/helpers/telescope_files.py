"""Writes small files in the telescopes' formats, and reads files back through `info`."""

import json
import math
import struct

import numpy as np
from support import periastron


def info(*arguments, **options):
    """The records that `info --json` prints, and its messages."""
    done = periastron("info", "--json", *arguments, **options)
    return json.loads(done.stdout), done.stderr


def read(*arguments, count=10**6, **options):
    """One file's record, with its samples as an array and its messages under "log"."""
    (record,), log = info("--values", count, *arguments, **options)
    return {**record, "values": np.array(record.get("values", [])), "log": log}


def refusal(*arguments, expect=3):
    """Why a file is refused. The message must name it."""
    (record,), log = info("--values", 1, *arguments, expect=expect)
    assert "ERROR" in log
    assert arguments[-1].stem in record["error"]
    return record["error"]


def pack(values, bits, high_first=False, order="<"):
    flat = np.asarray(values).ravel()
    if bits == 32:
        return flat.astype(order + "f4").tobytes()
    if bits >= 8:
        return flat.astype(np.int64).astype(f"{order}u{bits // 8}").tobytes()
    shifts = np.arange(0, 8, bits)[:: -1 if high_first else 1]
    return (flat.astype(int).reshape(-1, len(shifts)) << shifts).sum(1).astype("u1").tobytes()


# ---- SIGPROC ----


def write_sigproc(path, values, order="<", table=None, **changes):
    """`values` are [time][channel] or [time][IF][channel]. None removes a keyword."""
    values = np.asarray(values)
    keys = {
        "source_name": "B1937+21",
        "data_type": 1,
        "nchans": values.shape[-1],
        "nifs": values.shape[1] if values.ndim == 3 else 1,
        "nbits": 8,
        "tstart": 60000.5,
        "tsamp": 1e-3,
        "fch1": 1500.0,
        "foff": -1.0,
        **changes,
    }

    def text(word):
        word = word if isinstance(word, bytes) else word.encode()
        return struct.pack(order + "i", len(word)) + word

    header = text("HEADER_START")
    for key, value in keys.items():
        if isinstance(value, str | bytes):
            header += text(key) + text(value)
        elif value is not None:
            kind = "b" if key == "signed" else "d" if isinstance(value, float) else "i"
            header += text(key) + struct.pack(order + kind, value)
    if table is not None:
        rows = b"".join(text("fchannel") + struct.pack(order + "d", mhz) for mhz in table)
        header += text("FREQUENCY_START") + rows + text("FREQUENCY_END")
    bits = keys["nbits"] if keys["nbits"] in (1, 2, 4, 16, 32) else 8
    path.write_bytes(header + text("HEADER_END") + pack(values, bits, order=order))
    return path


# ---- PRESTO ----


def write_presto(path, values, pairs=(), **changes):
    """Writes the .dat and its .inf, and returns the latter."""
    lines = {
        "name": ("Data file name without suffix", "stale"),
        "telescope": ("Telescope used", "GBT"),
        "instrument": ("Instrument used", ""),
        "object": ("Object being observed", "a=b"),
        "ra": ("J2000 Right Ascension (hh:mm:ss.ssss)", "01:30:00.0000"),
        "dec": ("J2000 Declination     (dd:mm:ss.ssss)", "-00:30:00.0000"),
        "observers": ("Data observed by", "unset"),
        "epoch": ("Epoch of observation (MJD)", "60000.000000000001250"),
        "barycentred": ("Barycentered?           (1=yes, 0=no)", 1),
        "bins": ("Number of bins in the time series", len(values)),
        "width": ("Width of each time series bin (sec)", 0.001),
        "breaks": ("Any breaks in the data? (1=yes, 0=no)", int(bool(pairs))),
        **{
            on: (f"On/Off bin pair # {n + 1}", f"{on} , {off}") for n, (on, off) in enumerate(pairs)
        },
        "band": ("Type of observation (EM band)", "Radio"),
        "beam": ("Beam diameter (arcsec)", 530),
        "dm": ("Dispersion measure (cm-3 pc)", 62.5),
        "low": ("Central freq of low channel (Mhz)", 1352.5),
        "bandwidth": ("Total bandwidth (Mhz)", 96),
        "channels": ("Number of channels", 96),
        "step": ("Channel bandwidth (Mhz)", 1),
    }
    rows = [(label, changes.get(key, value)) for key, (label, value) in lines.items()]
    text = "".join(f" {label:39}=  {value}\n" for label, value in rows if value is not None)
    path.write_bytes(pack(values, 32))
    path.with_suffix(".inf").write_text(text + " Any additional notes:\n    x = 3\n")
    return path.with_suffix(".inf")


# ---- PSRFITS ----


def fits_unit(keys, data=b""):
    cards = ""
    for key, value in keys.items():
        if isinstance(value, str):
            cards += f"{key:8}= '{value:8}'".ljust(80)
        elif value is not None:
            cards += f"{key:8}= {'T' if value is True else str(value).upper():>20}".ljust(80)
    cards += "END"
    return (cards + " " * (-len(cards) % 2880)).encode() + data + bytes(-len(data) % 2880)


def write_psrfits(path, raw, bits=8, primary=None, columns=None, **changes):
    """`raw` is [row][time][polarisation][channel]; `columns` maps names to [row][...] or None."""
    n_rows, length, n_polarisations, n_channels = raw.shape
    primary = {"FITSTYPE": "PSRFITS", "OBS_MODE": "SEARCH", "SRC_NAME": "B1937+21"} | (
        primary or {}
    )
    primary = {"STT_IMJD": 60000, "STT_SMJD": 100, "STT_OFFS": 0.25, "CHAN_DM": "*"} | primary
    columns = {
        "OFFS_SUB": (np.arange(n_rows)[:, None] + 0.5) * length * 1e-3,
        "DAT_FREQ": np.tile(1500.0 - np.arange(n_channels), (n_rows, 1)),
        **(columns or {}),
    }
    cells = {}
    for name, values in columns.items():
        if values is not None:
            letter, kind = ("D", ">f8") if name == "OFFS_SUB" else ("E", ">f4")
            cells[name] = (letter, np.asarray(values).reshape(n_rows, -1).astype(kind))
    letter, kind = {16: ("I", ">i2"), 32: ("E", ">f4")}.get(bits, ("B", "u1"))
    packed = pack(raw, bits, high_first=primary.get("BACKEND") != "FB_1BIT", order=">")
    cells["DATA"] = (letter, np.frombuffer(packed, kind).reshape(n_rows, -1))
    data = b"".join(cell[row].tobytes() for row in range(n_rows) for _, cell in cells.values())
    keys = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": len(data) // n_rows}
    keys |= {"NAXIS2": n_rows, "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": len(cells)}
    for number, (name, (letter, cell)) in enumerate(cells.items(), 1):
        form = (
            f"{cell.shape[1] * 8}X" if (name, bits) == ("DATA", 1) else f"{cell.shape[1]}{letter}"
        )
        keys |= {f"TTYPE{number}": name, f"TFORM{number}": form}
    keys |= {"EXTNAME": "SUBINT", "NCHAN": n_channels, "NPOL": n_polarisations, "NBITS": bits}
    keys |= {
        "POL_TYPE": "AABBCRCI"[: 2 * n_polarisations],
        "NSBLK": length,
        "TBIN": 1e-3,
        **changes,
    }
    first = fits_unit({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0, "EXTEND": True, **primary})
    path.write_bytes(first + fits_unit(keys, data))
    return path


# ---- WAPP ----

C_TYPES = {"char": "s", "int": "i", "long": "i", "long long": "q", "double": "d"}
FOLDING = (
    "double dumptime power_analog[2] psr_dm rphase[16] psr_f0[16] poly_tmid[16] coeff[192];"
    "int num_coeffs[16];"
)
ALFA = (
    "double rfeed_offaz[7] rfeed_offza[7] prfeed_offaz prfeed_offza alfa_raj[7] alfa_decj[7] "
    "alfa_az[7] alfa_za[7] alfa_ang para_ang;"
)
MIDDLE = f"int isfolding isalfa;{FOLDING}char hostname[24];int fold_bits iflo_flip attena attenb;"
TAILS = {
    1: "double power_analog[2];",
    4: FOLDING,
    7: f"{MIDDLE}double syn1 synfrq[4];char settings[48];",
    8: f"{MIDDLE}{ALFA}char frontend[24];double syn1 synfrq[4];char settings[48];",
    9: f"int isfolding isalfa isdual fold_bits iflo_flip[2] attena attenb;{FOLDING}"
    f"char hostname[24];{ALFA}double syn1 synfrq[8];char settings[48];",
}


def wapp_fields(version):
    """Each field's type and declarator, in order."""
    groups = (
        "long header_version header_size;"
        + ("char obs_type[24];" if version > 1 else "")
        + "double src_ra src_dec start_az start_za start_ast start_lst cent_freq obs_time "
        "samp_time wapp_time bandwidth;long num_lags scan_number;"
        "char src_name[24] obs_date[24] start_time[24] project_id[24] observers[24];"
        + ("char frontend[24] backendmode[24] caltype[8];" if version == 9 else "")
        + "int nifs level sum freqinversion;long_long timeoff;int lagformat lagtrunc;"
        + ("int firstchannel nbins;" if version > 1 else "")
        + TAILS[version]
    )
    rows = [group.split() for group in groups.split(";") if group]
    return [(kind.replace("_", " "), name) for kind, *names in rows for name in names]


def wapp_header(version, keys):
    text = "/* struct WAPP_HEADER {int decoy;} */\n#define N 3;\nstruct WAPP_HEADER\n{\n"
    record = b""
    for kind, declarator in wapp_fields(version):
        name, _, count = declarator.rstrip("]").partition("[")
        count = int(count or 1)
        if keys.get(name, 0) is None:
            continue
        text += f"\t{kind}  {declarator}; /* not a\n  double x[2]; */\n"
        if kind == "char":
            record += struct.pack(f"{count}s", keys.get(name, "").encode("latin-1"))
        else:
            values = (np.atleast_1d(keys.get(name, 0)).tolist() + [0] * count)[:count]
            record += struct.pack(f"<{count}{C_TYPES[kind]}", *values)
    size = struct.pack("<i", keys.get("header_size", len(record)))
    return (text + "};\n").encode() + b"\0" + record[:4] + size + record[8:]


def thresholds(levels, power):
    steps = np.array([0.612]) if levels == 3 else 0.534 * np.array([0.5, 1.5, 2.5, 3.5])
    return np.concatenate([steps, -steps]) / math.sqrt(power)


def correlator_output(levels, lags):
    """What the correlator measures for these true lags, by Price's theorem."""
    t = thresholds(levels, lags[0])
    nodes, weights = np.polynomial.legendre.leggauss(24)
    angles = np.arcsin(lags[1:] / lags[0])
    x = np.sin(angles[:, None] * (nodes + 1) / 2)[..., None, None]
    a, b = t[:, None], t[None, :]
    density = np.exp(-(a * a + b * b - 2 * x * a * b) / (2 * (1 - x * x))).sum((2, 3))
    zero = sum((2 * k + 1) * math.erfc(v / math.sqrt(2)) for k, v in enumerate(t[t > 0]))
    return np.append(zero, density @ weights * angles / (4 * math.pi)) / (len(t) // 2) ** 2


def cosines(n, shift=0.5):
    """Multiplies lags to give a spectrum; channel k is centred k + shift channels into the band."""
    lag = np.arange(n)[:, None]
    return np.where(lag == 0, 1, 2) * np.cos(np.pi * lag * (np.arange(n) + shift) / n)


def lags_of(spectra):
    return spectra @ np.linalg.inv(cosines(spectra.shape[-1]))


def write_wapp(path, spectra, version=8, **changes):
    """`spectra` are [dump][IF][channel]. An inverted band is the default. None removes a field."""
    keys = {"header_version": version, "obs_type": "PULSAR_SEARCH", "src_name": "B1937+21"}
    keys |= {"src_ra": 193938.6, "src_dec": 213459.1, "obs_date": "20080229"}
    keys |= {"start_time": "06:00:00", "cent_freq": 1440, "bandwidth": 100, "wapp_time": 64}
    keys |= {"samp_time": 60, "num_lags": spectra.shape[2], "nifs": spectra.shape[1], "level": 1}
    keys |= {"sum": 0, "freqinversion": 1, "lagformat": 1, "lagtrunc": 0, **changes}
    levels = 9 if keys["level"] == 2 else 3
    bias = (keys["wapp_time"] - 0.34) * max(keys["bandwidth"], 50) * (1 + keys["sum"])
    bias *= (16 if levels == 9 else 1) / 2 ** keys["lagtrunc"]
    runs = lags_of(spectra).reshape(-1, spectra.shape[2])
    counts = np.rint(bias * (1 + np.array([correlator_output(levels, lags) for lags in runs])))
    kind = {0: "<u2", 4: "u1"}.get(keys["lagformat"], "<u4")
    path.write_bytes(wapp_header(version, keys) + counts.astype(int).astype(kind).tobytes())
    return path
