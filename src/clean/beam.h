#ifndef PERIASTRON_CLEAN_BEAM_H
#define PERIASTRON_CLEAN_BEAM_H

#include "clean/clean_options.h"
#include "clean/findings.h"
#include "clean/window.h"
#include "search/search.h"
#include "telescope/reader.h"

/* An observation with channels, cleaned, for all the stages that need it. It lies on the search's
 * device if it can, and else on the host. Where its levels or its raw spectra fit whole, the files
 * are read once; otherwise every sweep reads them again, a part at a time. */
typedef struct Beam Beam;

/* Bytes on either kind of engine. */
typedef struct {
    uint64_t on_host, on_device;
} EngineBytes;

typedef struct {
    CleanOptions cleaning;
    size_t lead, reach;        /* How many samples a part needs before and after its own. */
    bool is_streamed;          /* In short parts, so that memory does not grow with its length. */
    bool finds_lines;          /* Count band_spectra_bytes() in the overhead. */
    bool keeps_lines_quiet;    /* The log is not to say that they are zapped. */
    uint64_t host_limit_bytes; /* For the beam and all work on it; 0 for half of the machine's. */
    bool has_limit_flag;       /* Whether the user can set that. */
    EngineBytes reserved;      /* The least that this work needs. */
    uint64_t overhead_bytes;   /* Of the host's limit: taken already, whatever the work. */
    Searcher *searcher;        /* Whose device to use. May be NULL. */
    bool no_fallback;
    bool may_start_on_host; /* Even with no_fallback, if the device is too small for any part. */
} BeamOptions;

/* The lowest host_limit_bytes that holds a part and the work on it. The observation is the
 * reader's. */
uint64_t beam_least_host_bytes(const Observation *observation, const BeamOptions *options);

/* What a host_limit_bytes comes to, be it 0 or not. */
uint64_t beam_host_limit_bytes(uint64_t asked_bytes);

/* Reads only what diode_find() does. The reader and the caller must outlive the beam. */
Status beam_open(Beam **beam, Reader *reader, const BeamOptions *options, const Caller *caller,
                 Error *err);

/* The reader's, with the sample time and count after downsampling. */
const Observation *beam_observation(const Beam *beam);

/* Spent on reading and cleaning so far. */
double beam_reading_s(const Beam *beam);

/* NULL until a sweep has ended in the present place. */
const Findings *beam_findings(const Beam *beam);

/* Finds the beam a place, and runs work(context). If the device fails or runs out of memory in
 * that, it runs the work again, from its start, in less memory or on the host. */
Status beam_attempt(Beam *beam, Status (*work)(void *context, Error *err), void *context,
                    Error *err);

/* Accepts NULL. */
void beam_close(Beam *beam);

/* The rest is for that work. */

typedef struct {
    Session *session;          /* NULL on the host. */
    bool is_whole;             /* The levels of all its parts are held at once. */
    bool is_read_once;         /* That, or its raw spectra are. */
    size_t longest_part;       /* Every part but the last has this many samples. */
    uint64_t bytes;            /* That the beam takes. */
    uint64_t spare_bytes;      /* That the work may take there, besides what it reserved. */
    uint64_t spare_host_bytes; /* Likewise on the host, wherever the beam lies. */
} BeamPlace;

BeamPlace beam_place(const Beam *beam);

/* What the limit allows on the host besides the beam. */
uint64_t beam_free_host_bytes(const Beam *beam);

typedef Status PartVisitor(void *context, const Part *part, Error *err);

/* Visits the parts in order. `visit` may be NULL. Reading reports its progress to `reporter`, if
 * there is one. */
Status beam_sweep(Beam *beam, PartVisitor *visit, void *context, const char *stage,
                  const Caller *reporter, Error *err);

#endif
