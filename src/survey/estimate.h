#ifndef PERIASTRON_SURVEY_ESTIMATE_H
#define PERIASTRON_SURVEY_ESTIMATE_H

#include "survey/outlook.h"

/* What a survey or a share would take from its start, for whoever must book a machine for it. */

typedef struct {
    size_t n_trials;
    bool is_on_gpu;
    /* The lowest --memory-limit that costs no speed, or the options' if that is lower. */
    uint32_t host_mib;
    uint64_t device_mib; /* Of a GPU that holds the beam whole. */
    SurveyOutlook times;
} SurveyEstimate;

/* Writes nothing, reads no channels, and opens no device, since the work may be for another
 * machine: ENGINE_OPENCL stands for MEASURED_GPU, and the other engines for the CPU. */
Status survey_estimate(SurveyEstimate *estimate, const SurveyOptions *options, const Caller *caller,
                       Error *err);

#endif
