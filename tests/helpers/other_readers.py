"""Prints the summed profile that other programs find in a .pfd and in an archive."""

import json
import sys

import numpy as np
from priwo.presto.pfd import readpfd
from pypulse import Archive

facts, profiles = readpfd(sys.argv[1])
# As PRESTO does: a subband stands at its highest channel, and is turned to meet the highest of all.
width = facts["nchan"] // facts["nsub"]
mhz = facts["f0"] + facts["df"] * (np.arange(1, facts["nsub"] + 1) * width - 1)
turns = facts["bestdm"] / 2.41e-4 * (mhz**-2 - mhz[-1] ** -2) * facts["fold"]["p"]
spectra = np.fft.rfft(profiles.sum(axis=0))
spectra *= np.exp(2j * np.pi * np.outer(turns, np.arange(spectra.shape[1])))

np.trapz, np.in1d = np.trapezoid, np.isin  # PyPulse still calls them by their old names.
archive = Archive(sys.argv[2], prepare=False, verbose=False, center_pulse=False)
archive.dedisperse(wcfreq=False)
archive.tscrunch().fscrunch()
seen = {
    "pfd": np.fft.irfft(spectra.sum(axis=0)).tolist(),
    "archive": archive.getData().tolist(),
    "dms": [facts["bestdm"], archive.getDM()],
    "period": facts["topo"]["p"],
}
print(json.dumps(seen))
