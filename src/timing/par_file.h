#ifndef PERIASTRON_TIMING_PAR_FILE_H
#define PERIASTRON_TIMING_PAR_FILE_H

#include "base/caller.h"
#include "timing/timing_model.h"

/* Reads an ephemeris to fold with, and warns of the terms that matter but are not in the model. */
Status par_file_read(TimingModel *model, const char *path, const Caller *caller, Error *err);

/* Gives each line of a text file, without the blanks around it. A failure gets the file's name and
 * the line's number before its text. Comments are given too, since some hold facts. */
typedef Status ParLineVisitor(void *context, char *line, Error *err);
Status par_file_visit_lines(const char *path, ParLineVisitor *visit, void *context, Error *err);

#endif
