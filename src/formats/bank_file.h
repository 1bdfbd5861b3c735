#ifndef PERIASTRON_FORMATS_BANK_FILE_H
#define PERIASTRON_FORMATS_BANK_FILE_H

#include "base/caller.h"
#include "model/bank.h"

/* A text table of circular templates: period (s), projected radius (light-seconds), phase (rad).
 * In an eccentric bank each line starts with the word "eccentric", which release 1.0 and the
 * original application refuse, and ends with the eccentricity and the periastron (rad). */

/* Gives 1 to MAX_TEMPLATES templates, none with an orbit_fault(). On failure *bank is zeroed. */
Status bank_read(Bank *bank, const char *path, const Caller *caller, Error *err);

/* Writes atomically, with the digits that bring back the same float32 values and nothing else in
 * the file, so that the original application can read a circular one too. */
Status bank_write(const char *path, const Bank *bank, Error *err);

#endif
