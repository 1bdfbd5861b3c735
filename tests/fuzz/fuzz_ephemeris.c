#include "fold/pulse_shape.h"
#include "scratch_file.h"
#include "timing/catalogue.h"
#include "timing/par_file.h"

#include <math.h>

static void predict(const TimingModel *model)
{
    const Observation observation = {.telescope = "GBT",
                                     .ra_deg = 270,
                                     .start = {59000, 0.5},
                                     .sample_time_s = 1e-3,
                                     .n_samples = 1000};
    Predictor predictor;
    Error err;
    if (predictor_make(&predictor, model, &observation, 1400, QUIET_CALLER, &err) == STATUS_OK)
        REQUIRE(isfinite(predictor_turns(&predictor, 0.5)));
    predictor_free(&predictor);
}

/* As an ephemeris, a catalogue and a pulse's profile. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = scratch_file(".par", data, size);
    Error err;
    TimingModel model;
    if (par_file_read(&model, path, QUIET_CALLER, &err) == STATUS_OK)
        predict(&model);
    Catalogue catalogue;
    if (catalogue_read(&catalogue, path, QUIET_CALLER, &err) == STATUS_OK)
        REQUIRE(isfinite(catalogue.pulsars[0].direction[2]) && catalogue.pulsars[0].spin_hz >= 0);
    catalogue_free(&catalogue);
    PulseShape shape;
    if (pulse_shape_read(&shape, path, QUIET_CALLER, &err) == STATUS_OK)
        REQUIRE(cabs(shape.harmonics[0]) < 1.001);
    remove(path);
    return 0;
}
