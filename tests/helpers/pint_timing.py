"""Uses PINT at the GBT, with DE421 and no download, for a JSON list of requests on standard input.

{"par", "arrivals"} gives the phase of each arrival, in turns from the first one's whole turn.
With "fit", a list of parameters, it gives the reduced chi-squared before and after fitting them.
"""

import json
import sys
from pathlib import Path

import pint.logging
import skyfield_data
from astropy.utils import data, iers
from pint.fitter import WLSFitter
from pint.models import get_model
from pint.observatory import get_observatory
from pint.observatory.topo_obs import TopoObs
from pint.residuals import Residuals
from pint.solar_system_ephemerides import load_kernel
from pint.toa import get_TOAs

data.conf.allow_internet = False
iers.conf.auto_download = False
iers.conf.auto_max_age = None
pint.logging.setup(level="ERROR")
load_kernel("de421", path=str(Path(skyfield_data.__file__).parent / "data/de421.bsp"))
# The same place, with a perfect clock.
place = get_observatory("gbt").earth_location_itrf()
TopoObs("gbt", location=place, tempo_code="1", apply_gps2utc=False, overwrite=True)


def answer(par, arrivals, fit=None):
    model = get_model(par)
    model.EPHEM.value, model.CLOCK.value = "DE421", "TT(TAI)"
    toas = get_TOAs(arrivals, ephem="de421", include_bipm=False)
    if not fit:
        phase = model.phase(toas, abs_phase=True)
        return [float(turns) for turns in (phase.int - phase.int[0] + phase.frac).value]
    model.free_params = fit
    fitter = WLSFitter(toas, model)
    before = Residuals(toas, model).reduced_chi2
    fitter.fit_toas(maxiter=2)
    return [float(before), float(fitter.resids.reduced_chi2), len(toas)]


json.dump([answer(**request) for request in json.load(sys.stdin)], sys.stdout)
