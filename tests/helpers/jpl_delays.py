"""Prints barycentric delays from JPL's DE421, for a JSON list of cases on standard input.

A case is [x, y, z, RA, declination, day, [seconds of UTC, ...]], in metres and degrees.
"""

import json
import sys

import de421
import numpy as np
from jplephem import Ephemeris
from skyfield.api import load
from skyfield.toposlib import ITRSPosition
from skyfield.units import Distance

LIGHT_KM_S, SUN_S, AU_KM = 299792.458, 4.925490947e-6, 149597870.7
planets, scales = Ephemeris(de421), load.timescale(builtin=True)


def delays_s(x, y, z, ra, dec, day, seconds):
    ra, dec = np.radians([ra, dec])
    towards = np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    time = scales.utc(1858, 11, 17 + day, 0, 0, np.array(seconds))

    def place(body):
        return planets.position(body, time.whole, time.tdb_fraction)

    site = place("earthmoon") - place("moon") * planets.earth_share
    site += ITRSPosition(Distance(m=[x, y, z])).at(time).position.km
    from_sun = site - place("sun")
    shapiro = -2 * SUN_S * np.log((np.linalg.norm(from_sun, axis=0) + towards @ from_sun) / AU_KM)
    clocks = (time.whole - 2400000.5 - day + time.tdb_fraction) * 86400 - seconds
    return (clocks + towards @ site / LIGHT_KM_S - shapiro).tolist()


json.dump([delays_s(*case) for case in json.load(sys.stdin)], sys.stdout)
