#include "search/idle.h"

#include "exact/zap.h"

static bool zaps_cover(const ZapList *zaps, const Geometry *geometry)
{
    ZapSpans spans = {0};
    Error left_to_the_search;
    uint32_t covered_to = geometry->edge;
    if (zaps && zaps->count > 0 &&
        zap_spans_update(&spans, zaps, geometry->padded_length, geometry->sample_time_s,
                         &left_to_the_search) == STATUS_OK)
        for (size_t i = 0; i < spans.count && spans.spans[i].first <= covered_to; i++)
            covered_to = MAX(covered_to, spans.spans[i].end);
    zap_spans_free(&spans);
    return covered_to >= geometry->end;
}

void search_warn_if_idle(const SearchJob *job, const Geometry *geometry, const char *name,
                         const Caller *caller)
{
    const double lowest_hz = geometry->edge / geometry->padded_duration_s;
    const bool has_own_box = job->settings.noise == NOISE_SMOOTH_CURVE;
    if (2 * geometry->edge >= geometry->n_bins && has_own_box)
        log_line(caller, LOG_WARN, "%s: nothing is searched: %u samples are too few", name,
                 geometry->n_samples);
    else if (geometry->top <= geometry->edge && has_own_box)
        log_line(caller, LOG_WARN,
                 "%s: nothing is searched in the spectrum: that starts at %.3g Hz, and --f0 or the "
                 "smearing allows only %.3g Hz",
                 name, lowest_hz, job->settings.f0_hz);
    else if (geometry->top <= geometry->edge)
        log_line(caller, LOG_WARN,
                 "%s: nothing is searched: --box leaves out the %u bins (%.3g Hz) at each end of "
                 "the spectrum, and no bin below --f0 remains",
                 name, geometry->edge, lowest_hz);
    else if (job->settings.noise != NOISE_UNMEASURED && zaps_cover(job->zaps, geometry))
        log_line(
            caller, LOG_WARN,
            "%s: nothing is searched: the zap list covers every frequency from %.3g to %.4g Hz",
            name, lowest_hz, geometry->end / geometry->padded_duration_s);
    else if (job->settings.false_alarm == 0)
        log_line(caller, LOG_WARN,
                 "%s: nothing can be found: with -A 0 no sum passes the threshold", name);
}
