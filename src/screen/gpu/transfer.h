#ifndef PERIASTRON_SCREEN_GPU_TRANSFER_H
#define PERIASTRON_SCREEN_GPU_TRANSFER_H

#include "base/caller.h"
#include "screen/gpu/layout.h"

/* The host's side of what goes to a device and comes back. No OpenCL calls. */

/* The scaled samples as float16 or float32, from allocate_large(). */
void *transfer_pack_series(const ScreenSeries *series, Precision precision, const Caller *caller,
                           Error *err);

/* With a guest_first other than 0, all but a canary are screened in the series that starts there.
 */
void transfer_pack(Transfer *transfer, const ScreenBatch *batch, uint32_t guest_first);

/* Fills the batch's results. STATUS_WRONG_ANSWER if, for any template, the spectrum lacks the
 * series' energy or a stage did not read what the one before it wrote. */
Status transfer_unpack(ScreenBatch *batch, const Transfer *transfer, const Layout *layout,
                       uint32_t guest_first, Error *err);

#endif
