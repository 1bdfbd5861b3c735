#ifndef PERIASTRON_POINTING_RECEIPT_H
#define PERIASTRON_POINTING_RECEIPT_H

#include "pointing/grouping.h"
#include "survey/plan.h"

/* A note that a beam was finished, with which settings and from which files, so that the next run
 * need not read it again. It lies outside the beam's folder. Without one the beam's survey is taken
 * up as any other is, and finds out for itself what is done. */

#define RECEIPT_FOLDER ".finished"

typedef enum {
    RECEIPT_NONE,
    RECEIPT_FINISHED,
    RECEIPT_VOID, /* What the beam's folder holds is to be overwritten. */
} ReceiptState;

typedef struct {
    ReceiptState state;
    char *folder, *path, *page_path;
    uint64_t request; /* A checksum of the settings, and of the files' sizes and times. */
} Receipt;

/* `root` is the merged report's folder, and the options are the beam's. To be freed even after a
 * failure. */
Status receipt_read(Receipt *receipt, const char *root, const BeamFiles *beam,
                    const SurveyOptions *options, Error *err);
Status receipt_write(Receipt *receipt, ReceiptState state, Error *err);
void receipt_free(Receipt *receipt);

/* Of any beam and any run. */
bool is_receipt(const char *path);

#endif
