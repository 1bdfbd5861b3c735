#include "survey/interference.h"

#include "base/memory.h"

#include <stdlib.h>

Status survey_take_findings(Survey *survey, Error *err)
{
    const Findings *findings = beam_findings(survey->beam);
    const ZapList *listed = &survey->plan.zaps, *found = &findings->lines.ranges;
    free(survey->zaps.ranges);
    survey->zaps = (ZapList){allocate(listed->count + found->count, sizeof(ZapRange), err), 0};
    if (!survey->zaps.ranges ||
        (!survey->findings && !(survey->findings = allocate(1, sizeof *findings, err))))
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < listed->count + found->count; i++)
        survey->zaps.ranges[survey->zaps.count++] =
            i < listed->count ? listed->ranges[i] : found->ranges[i - listed->count];
    *survey->findings = *findings;
    survey->findings->lines.ranges.ranges = NULL;
    survey->findings->lines.bins = NULL;
    return STATUS_OK;
}
