#ifndef PERIASTRON_CLI_ASTRONOMY_DESCRIBE_H
#define PERIASTRON_CLI_ASTRONOMY_DESCRIBE_H

#include "formats/result_file.h"
#include "model/series.h"
#include "search/checkpoint.h"
#include "telescope/reader.h"

/* What `info` says about each kind of file. Scripts rely on the keys. */
void describe_observation(DetailList *list, const Reader *reader);
void describe_zaps(DetailList *list, const ZapList *zaps, ZapFormat format);
void describe_bank(DetailList *list, const Bank *bank);
void describe_result(DetailList *list, const Result *result);
void describe_checkpoint(DetailList *list, const CheckpointFacts *facts);

#endif
