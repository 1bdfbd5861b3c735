#ifndef PERIASTRON_BANK_DRAFT_H
#define PERIASTRON_BANK_DRAFT_H

#include "bank/coverage.h"
#include "bank/orbit_map.h"
#include "bank/point_tree.h"
#include "base/caller.h"

/* A bank being built, and the moves that improve it. Each round throws fresh test signals at the
 * templates, judged by the metric. No outcome depends on the number of threads. */

typedef struct {
    Wave wave;
    /* Summed over rounds: the signals that the bank would lose without this template. */
    double worth;
} DraftTemplate;

typedef struct {
    const OrbitMap *map;
    float variance[N_COVERAGE_LEVELS]; /* Up to which a signal is covered. */
    uint64_t next_stream;              /* Of random numbers. */
    const Caller *caller;

    DraftTemplate *templates; /* The first is no orbit, and is never moved or removed. */
    float *points;
    size_t count, template_capacity, point_capacity;
    PointTree tree;
    size_t n_signals_judged; /* Behind each template's worth. */
} BankDraft;

typedef struct {
    size_t n_signals;
    double tight_weight; /* What covering a signal at the tight level adds, from 0 to 1. */
    double softness;     /* A level's edge is a ramp over this share of its variance, each way. */
    double stride;       /* 1 moves a template to the centre of the signals on its edges. */
} DraftRound;

/* Starts with no orbit as the only template. The map must outlive the draft. */
Status bank_draft_init(BankDraft *draft, const OrbitMap *map, double mismatch, uint32_t seed,
                       const Caller *caller, Error *err);

/* Gives the share covered, adds to each template's worth, and moves it to where it covers more. */
Status bank_draft_round(BankDraft *draft, const DraftRound *settings,
                        double covered[N_COVERAGE_LEVELS], Error *err);

/* Adds up to `wanted` templates at signals that are badly covered. */
Status bank_draft_add(BankDraft *draft, size_t wanted, double tight_weight, Error *err);

/* Removes the templates of least worth, up to a loss of `spare` in coverage. */
Status bank_draft_prune(BankDraft *draft, double spare, Error *err);

void bank_draft_forget_worth(BankDraft *draft);

/* Adds the templates to `bank`. */
Status bank_draft_export(const BankDraft *draft, Bank *bank, Error *err);

/* Accepts a zeroed draft. */
void bank_draft_free(BankDraft *draft);

#endif
