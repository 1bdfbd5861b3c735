"""A use of every flag of every command, on the files of release_inputs.py."""

from dataclasses import dataclass

# What each command runs with, unless a case replaces it. Files come first.
USUAL = {
    "search": "--input-file a.binary --output-file out.cand --template-bank-file two.bank"
    " --box 100 --engine cpu",
    "devices": "",
    "selftest": "--engine cpu",
    "validate": "a.cand near.cand",
    "bank": "--duration 60 --trials 1000 --output out.bank",
    "dedisperse": "a.fil --dm 40 --output out",
    "fold": "a.fil --frequency 81.3 --dm 40 --output out",
    "info": "a.fil --json --values 2",
    "sift": "surveyed/results --output out.csv",
    "simulate": "--samples 2048 --channels 4 --snr 100 --output out.fil",
    "survey": "a.fil --dm 20:60:20 --fold 1 --engine cpu --output out",
}


@dataclass(frozen=True)
class Case:
    flag: str  # By its long name, with its value.
    given: str = ""  # Other flags and files, in place of the usual ones.
    without: str = ""  # Usual flags to leave out.
    existing: str = ""  # A file that is in the way.
    changes: bool | None = True  # Whether the outcome differs without it; None if it may.
    says: str = ""  # A pattern in what is printed.
    exit_code: int = 0
    on_device: bool = False  # Slow, since kernels are built.


THREADS = Case("--nthreads 1", changes=False)
NO_DEVICE = "--engine opencl --device 99"
ON_DEVICE = {"given": "--engine opencl --no-fallback", "changes": False, "on_device": True}
ENGINE = [
    Case("--nthreads 1", changes=False, says="CPU, 1 thread"),
    Case("--engine cpu", changes=False, says="Engine: CPU"),
    Case("--engine opencl", "--device 99", changes=False, says="falling back"),
    Case("--no-fallback", NO_DEVICE, exit_code=5),
    Case("--device 99", "--engine auto", changes=False, says="falling back"),
    Case("--device-memory-limit 64", changes=False),
    Case("--kernels portable", changes=False),
    Case("--device 0", says="Engine: OpenCL", **ON_DEVICE),
    Case("--device-memory-limit 64", says="Engine: OpenCL", **ON_DEVICE),
    # The search in stages has only one set of kernels.
    Case("--kernels clfft", says="(?i)Engine: OpenCL.*(clfft|in stages)", **ON_DEVICE),
]


def reading(on="{}"):
    return [
        Case("--beam 1", on.format("beams.wapp")),
        Case("--flip-band", on.format("flipped.fil")),
        Case("--sample-sign signed", on.format("signed.fil")),
        Case("--lag-window hann", on.format("a.wapp")),
    ]


def masking(on="{}"):
    return [
        Case("--no-mask", on.format("burst.fil")),
        Case("--ignore-mhz 1400:1410,1470:1480", on.format("a.fil")),
    ]


SEARCH_OF = "--input-file {} --dm 40"
CASES = {
    "search": [
        Case("--input-file other.binary"),
        Case("--output-file elsewhere.cand"),
        Case("--template-bank-file other.bank"),
        Case("--zaplist-file pulsar.zap", "--whitening --zaplist-file mains.zap"),
        Case("--checkpoint-file saved", existing="saved", says="saved"),
        Case("--checkpoint-interval 0", "--checkpoint-file saved", changes=False),
        Case("--overwrite", existing="out.cand"),
        Case("--f0 100"),
        Case("--false-alarm 0.9"),
        Case("--padding 2.5"),
        Case("--whitening", "--zaplist-file mains.zap"),
        Case("--box 50", "--whitening --zaplist-file mains.zap"),
        Case(
            "--device-memory-limit 1",
            "--engine opencl --no-fallback --input-file long10.tim --padding 10",
            exit_code=1,
            on_device=True,
        ),
        Case("--dm 35", SEARCH_OF.format("a.fil")),
        Case("--downsample 2", SEARCH_OF.format("a.fil")),
        Case("--zap-format zaplist", "--whitening --zaplist-file pulsar-width.zap"),
        Case("--debug", changes=False, says="DEBUG"),
        Case("--version", says=r"^periastron \d+\.\d+"),
        *ENGINE,
        *reading(SEARCH_OF),
        *masking(SEARCH_OF),
    ],
    "devices": [],
    "selftest": [
        Case("--engine opencl", "--device 99", exit_code=5),
        Case("--device 99", "--engine opencl", exit_code=5, changes=None),
        Case("--kernels portable", changes=False),
        Case("--nthreads 1", changes=False, says="threads: 1"),
        Case("--device-memory-limit 64", changes=False),
        Case("--kernels portable", "--engine opencl --device 0", changes=None, on_device=True),
    ],
    "validate": [
        Case("--tolerance 0.05", "a.cand far.cand"),
        Case("--identical", exit_code=1),
    ],
    "bank": [
        Case("--output elsewhere.bank"),
        Case("--check two.bank", without="--output", says="Templates: 2"),
        Case("--duration 75"),
        Case("--f0 800"),
        Case("--period 500:900"),
        Case("--pulsar-mass 5"),
        Case("--companion-mass 5"),
        Case("--alpha 1"),
        Case("--mismatch 0.15"),
        Case("--coverage 0.98"),
        Case("--spread metric"),
        Case("--seed 2"),
        Case("--trials 500", says="Trial signals: 500"),
        THREADS,
    ],
    "dedisperse": [
        Case("--dm 20:60:20"),
        Case("--output elsewhere"),
        *(Case(f"--format {kind}") for kind in ("binary", "presto", "sigproc")),
        Case("--name beam"),
        Case("--list", "--dm 20:60:20", without="--output", says=r"^20\n40\n60\n"),
        Case("--downsample 2"),
        THREADS,
        *reading(),
        *masking(),
    ],
    "fold": [
        Case("--output elsewhere"),
        Case("--frequency 53.1", "other.binary"),
        Case("--orbit 700:0.1:1", "long10.tim", without="--dm"),
        Case("--dm 38"),
        Case("--result a.cand", without="--frequency --dm"),
        Case("--row 3", "--result a.cand", without="--frequency --dm"),
        THREADS,
        *reading(),
        *masking(),
    ],
    "info": [
        Case("--json"),
        Case("--join", "a.fil", changes=None),
        Case("--join", "a.fil a.wapp", exit_code=4),
        Case("--values 5"),
        Case("--skip 7"),
        Case("--zap-format zaplist", "harmonic-width.zap"),
        *reading(),
    ],
    "sift": [
        Case("--output elsewhere.csv"),
        Case("--members members.csv"),
        Case("--top 1", "original.cand"),
        Case("--zaplist-file pulsar.zap"),
        Case("--zap-format zaplist", "--zaplist-file pulsar-width.zap"),
        Case("--workunit a.binary", "original.cand"),
        Case("--dm 33", "original.cand"),
        Case("--duration 10", "original.cand"),
        Case("--f0 2000", "original.cand"),
        Case("--templates 20", "original.cand"),
    ],
    "simulate": [
        *(Case(f"--output out.{kind}") for kind in ("bin4", "binary", "dat", "tim")),
        Case("--into a.tim", "--output out.tim", without="--samples --channels"),
        Case("--seed 2"),
        Case("--spin 210"),
        Case("--duty 0.3"),
        Case("--snr 0"),
        Case("--orbit 100:0.5:1"),
        Case("--dm 30"),
        Case("--samples 1000"),
        Case("--duration 0.1", without="--samples"),
        Case("--sample-time-us 100"),
        Case("--channels 8"),
        Case("--centre-mhz 430"),
        Case("--bandwidth-mhz 50"),
        Case("--bits 32"),
        Case("--levels 9", "--output out.wapp --channels 16"),
        THREADS,
    ],
    "survey": [
        Case("--output elsewhere"),
        Case("--dm 30:50:5"),
        Case("--f0 100"),
        Case("--padding 8"),
        Case("--template-bank-file other.bank"),
        Case("--no-orbits"),
        Case("--zaplist-file harmonic.zap"),
        Case("--zap-format zaplist", "--zaplist-file harmonic-width.zap"),
        Case("--fold 0"),
        Case("--scratch-limit 1", changes=None),
        Case("--overwrite", existing="out/index.html"),
        Case("--downsample 4"),
        *ENGINE,
        *reading(),
        *masking(),
    ],
}
