#ifndef PERIASTRON_CLI_ASTRONOMY_DESCRIBE_H
#define PERIASTRON_CLI_ASTRONOMY_DESCRIBE_H

#include "model/series.h"
#include "telescope/describe.h"

/* What `info` says about each other kind of file. Scripts rely on the keys. */
void describe_zaps(DetailList *list, const ZapList *zaps, ZapFormat format);
Status describe_bank(DetailList *list, const char *path, Error *err);
Status describe_result(DetailList *list, const char *path, Error *err);
Status describe_checkpoint(DetailList *list, const char *path, Error *err);
Status describe_staged_checkpoint(DetailList *list, const char *path, Error *err);

#endif
