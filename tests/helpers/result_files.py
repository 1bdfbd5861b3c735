"""Makes up the results of searches."""

import math

FACTS = {
    "dm": 50,
    "duration_s": 256,
    "padded_duration_s": 768,
    "start_mjd": 60000,
    "ra_hhmmss": 60000,
    "dec_ddmmss": 200000,
    "bins": 300000,
    "templates": 1,
}


def row(frequency, total, harmonics=1, orbit=(1000, 0, 0)):
    """A row whose harmonics add up to `total`."""
    terms = sum(total**k / math.factorial(k) for k in range(harmonics))
    significance = min((total - math.log(terms)) / math.log(10), 320)
    numbers = " ".join(f"{number:.12f}" for number in (frequency, *orbit))
    return f"{numbers} {total / math.sqrt(harmonics):g} {significance:g} {harmonics}\n"


def write_result(path, rows, **changes):
    facts = " ".join(f"{key}={value}" for key, value in (FACTS | changes).items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"% ERP git id: abc; {facts}\n\n{''.join(rows)}%DONE%\n")
