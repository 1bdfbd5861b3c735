"""Prints the pulse phase that PINT predicts from a .par file for each arrival in a TEMPO2 file."""

import sys

import pint.logging
from astropy.utils import data, iers
from pint.models import get_model
from pint.toa import get_TOAs

data.conf.allow_internet = False
iers.conf.auto_download = False
pint.logging.setup(level="ERROR")

model = get_model(sys.argv[1])
# At the barycentre no planet's position matters, so astropy's own will do.
arrivals = get_TOAs(sys.argv[2], ephem="builtin", include_bipm=False)
for phase in model.phase(arrivals, abs_phase=True).frac.value:
    print(float(phase))
