#ifndef PERIASTRON_SEARCH_SEARCH_H
#define PERIASTRON_SEARCH_SEARCH_H

#include "base/caller.h"
#include "model/bank.h"
#include "model/row.h"
#include "opencl/kit.h"
#include "search/prepared.h"
#include "staged/request.h"

typedef enum { ENGINE_AUTO, ENGINE_OPENCL, ENGINE_CPU } EngineChoice;

typedef struct {
    EngineChoice engine;
    bool no_fallback;
    uint64_t device_memory_limit_bytes; /* 0: none. */
    /* -1 takes the best device. Otherwise it counts as `periastron devices` does or, with a vendor
     * ("NVIDIA", "ATI" or "intel_gpu", as BOINC names them), among that vendor's GPUs. */
    int device_number;
    const char *device_vendor;
    const char *kernels; /* A variant's name, or NULL for the fastest. */
    /* For compiled kernels and their timings; NULL keeps none. */
    const char *cache_folder;
    /* A file that tells the next start about hangs, crashes and shortages; NULL keeps none.
     * It exists only while there is something to tell. */
    const char *journal_path;
    /* Return STATUS_DEVICE_MEMORY the first few times that other programs hold the device's
     * memory, so that the caller can exit and be started later. Needs the journal. */
    bool wait_out_shortage;
    const char *activity; /* For the log; NULL is "Searching". */
} EngineOptions;

enum { SPECTRUM_SKETCH_PARTS = 40 };

typedef struct {
    double fraction_done; /* Of this series. Never goes back within a run. */
    Template orbit;       /* The latest template. */
    /* The largest 4-harmonic sum among the candidates in each part of the spin range, or 0. */
    float spectrum_sketch[SPECTRUM_SKETCH_PARTS];
    bool host_is_idle; /* The device whitened this series, and sums its finalists. */
} SearchProgress;

/* The program around the search. Any callback may be NULL. All run on the caller's thread. */
typedef struct {
    void *context;
    /* Called several times a second, and may sleep. Returning false saves a checkpoint and ends
     * the search with STATUS_STOPPED. */
    bool (*keep_going)(void *context, const SearchProgress *progress);
    /* Each true answer is followed by one call of checkpoint_done, saved or not. */
    bool (*checkpoint_due)(void *context);
    void (*checkpoint_done)(void *context);
} SearchHost;

/* Searches one series after another, keeping the device open and remembering what failed. */
typedef struct Searcher Searcher;

/* Returns at once and opens the device in the background: call it before reading the input.
 * The strings in `options` must outlive the searcher. */
Status searcher_open(Searcher **searcher, const EngineOptions *options, const Caller *caller,
                     Error *err);

/* One series to search. */
typedef struct {
    Series series; /* The search takes its samples over, success or not. If they are NULL: */
    /* float32 samples in this buffer of this kit of the searcher's session, for the whole call. */
    const Kit *kit;
    cl_mem buffer;
    size_t first_sample;
    /* If not 0, stands for the samples in the checkpoint's fingerprint, wherever they lie. */
    uint32_t checksum;
    SearchSettings settings;
    const ZapList *zaps; /* May be NULL. */
    /* If not NULL, the series is searched in stages, and no bank is used. It must be whitened by
     * the smooth curve. */
    const StagedRequest *stages;
} SearchJob;

/* The job's geometry, or STATUS_BAD_VALUE as searcher_search() would give it. */
Status search_job_check(Geometry *geometry, const SearchJob *job, Error *err);

/* Whitens the series, on the device where it can, and searches it. Every template must be physical.
 * Resumes from checkpoint_path if it fits this search, and leaves the file for the caller to remove
 * once the result is safe; NULL keeps no checkpoint.
 *
 * STATUS_REMAKE, only for samples on the device, says that their kit is lost: close it, ask
 * searcher_device() again, make the series wherever it now can be made, and call again. A search
 * that succeeds may have cost the kit too, which kit_is_lost() tells. */
Status searcher_search(Searcher *searcher, SearchJob *job, const Bank *bank,
                       const char *checkpoint_path, const SearchHost *host, RowList *rows,
                       Error *err);

/* Plans a search in stages, and keeps the plan for it. */
Status searcher_plan_stages(StagedOutlook *outlook, Searcher *searcher,
                            const StagedRequest *request, const Geometry *geometry, Error *err);

/* searcher_search() with a bank, for a series that the host has prepared already. */
Status searcher_run(Searcher *searcher, const PreparedSeries *series, const Bank *bank,
                    const char *checkpoint_path, const SearchHost *host, RowList *rows, Error *err);

/* Waits for the device to wake. *session is NULL if the search is on the CPU. A session stays
 * allocated until the searcher is closed, even once the search has left it. */
Status searcher_device(Session **session, Searcher *searcher, Error *err);

/* Another stage failed on the device, as `cause` and err say. Logs that and stays on the CPU from
 * now on, or refuses under no_fallback. */
Status searcher_leave_device(Searcher *searcher, Status cause, Error *err);

/* How much of session_free_bytes() to leave for such a search to run well. */
uint64_t search_device_bytes(const Geometry *geometry, size_t n_templates);

/* Waits only briefly for the driver. Accepts NULL. */
void searcher_close(Searcher *searcher);

#endif
