#ifndef PERIASTRON_BANK_BUILDER_H
#define PERIASTRON_BANK_BUILDER_H

#include "bank/coverage.h"
#include "base/caller.h"

/* A request that is estimated to need more is refused. */
enum { MAX_BUILT_TEMPLATES = 2000000 };

#define MIN_MISMATCH 0.01
#define MAX_MISMATCH 0.6
#define MIN_COVERAGE 0.01
#define MAX_COVERAGE 0.999

/* At the tight mismatch, a bank covers at least this share of the coverage asked for. */
#define TIGHT_COVERAGE_SHARE 0.8

typedef struct {
    OrbitSpace space;
    /* The share `coverage` of signals loses at most `mismatch` of its power. */
    double mismatch, coverage;
    uint32_t seed;
} BankRequest;

/* The caller sets space.duration_s. */
#define DEFAULT_BANK_REQUEST                                                                       \
    ((BankRequest){.space = DEFAULT_ORBIT_SPACE, .mismatch = 0.3, .coverage = 0.9, .seed = 1})

/* Each is good to about a factor of two. */
typedef struct {
    double n_templates; /* With two digits. */
    double build_s;     /* With the caller's threads, on this machine as busy as it is. */
} BankEstimate;

/* Takes a second or so, and refuses what bank_build() would, with advice. */
Status bank_estimate(BankEstimate *estimate, const BankRequest *request, const Caller *caller,
                     Error *err);

/* The first template is always no orbit at all, and for a short observation the only one. The same
 * request gives the same bank. One that makes no sense, or needs too many templates, is refused
 * quickly with STATUS_BAD_VALUE. */
Status bank_build(Bank *bank, const BankRequest *request, const Caller *caller, Error *err);

/* The same, for a caller that has the estimate. That only paces the reports of progress. */
Status bank_build_as_estimated(Bank *bank, const BankRequest *request, const BankEstimate *estimate,
                               const Caller *caller, Error *err);

#endif
