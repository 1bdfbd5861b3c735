"""Keplerian delays in the terms of a timing model, by way of the true anomaly."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from pulsar_data import START_MJD, Pulsar, read_par


def roemer_delay_s(mean_anomaly, radius_lt_s, eccentricity, periastron_rad):
    """How much further than the centre of mass the pulsar is."""
    anomaly = mean_anomaly + 0.0
    for _ in range(60):
        anomaly = mean_anomaly + eccentricity * np.sin(anomaly)
    true = 2 * np.arctan(np.sqrt((1 + eccentricity) / (1 - eccentricity)) * np.tan(anomaly / 2))
    distance = radius_lt_s * (1 - eccentricity**2) / (1 + eccentricity * np.cos(true))
    return distance * np.sin(periastron_rad + true)


@dataclass
class EccentricPulsar(Pulsar):
    eccentricity: float = 0
    periastron_rad: float = 0

    def lead_s(self, time_s):
        mean = 2 * np.pi * time_s / self.period_s + self.phase_rad + np.pi - self.periastron_rad
        return -roemer_delay_s(mean, self.radius_lt_s, self.eccentricity, self.periastron_rad)

    def turns(self, arrival_s):
        knots_s = np.linspace(np.min(arrival_s) - 2, np.max(arrival_s) + 2, 20000)
        return self.spin_hz * np.interp(arrival_s, knots_s - self.lead_s(knots_s), knots_s)

    @property
    def orbit(self):
        """As a template, whose clock starts with the pulse that arrives first."""
        phase_rad = self.phase_rad + 2 * np.pi * self.turns(0.0) / self.spin_hz / self.period_s
        shape = f"{self.eccentricity}:{self.periastron_rad}"
        return f"{self.period_s}:{self.radius_lt_s}:{phase_rad}:{shape}"


def keplerian_par_phases(path, times_s):
    """The phases, from -0.5 to 0.5, that an ephemeris with a DD orbit and no DM predicts."""
    par = read_par(path)
    assert par["BINARY"] == "DD" and float(par["DM"]) == 0
    shape = float(par["A1"]), float(par["ECC"]), np.radians(float(par["OM"]))

    def seconds(key):
        return float((Decimal(par[key]) - Decimal(START_MJD)) * 86400)

    def emission_s(arrival_s):
        time_s = arrival_s
        for _ in range(6):
            mean = 2 * np.pi * (time_s - seconds("T0")) / (float(par["PB"]) * 86400)
            time_s = arrival_s - roemer_delay_s(mean, *shape)
        return time_s

    turns = float(par["F0"]) * (emission_s(times_s) - emission_s(seconds("TZRMJD")))
    return (turns + 0.5) % 1 - 0.5
