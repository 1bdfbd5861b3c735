#include "screen/engines.h"

#include "screen/cpu/cpu_engine.h"
#include "screen/gpu/gpu_engine.h"

static Status device_applies(const EngineKind *kind, EngineRequest *request, Error *why_not)
{
    return layout_plan(&request->layout, kind->variant, &request->series->geometry,
                       request->precision, request->session->device, &request->limits, why_not);
}

static Status device_open(Engine **engine, const EngineRequest *request, Error *err)
{
    return gpu_engine_open(engine, request->session, &request->layout, request->series,
                           request->caller, err);
}

static Status own_fft_applies(const EngineKind *kind, EngineRequest *request, Error *why_not)
{
    const Geometry *geometry = &request->series->geometry;
    if (vector_transform_takes(geometry))
        return STATUS_OK;
    return fail(why_not, STATUS_DEVICE, "%s cannot do %u points", kind->name,
                geometry->padded_length);
}

static Status own_fft_open(Engine **engine, const EngineRequest *request, Error *err)
{
    return cpu_engine_open(engine, vector_transform_open, request->series, request->precision,
                           request->caller, err);
}

static Status always_applies(const EngineKind *kind, EngineRequest *request, Error *why_not)
{
    (void)kind, (void)request, (void)why_not;
    return STATUS_OK;
}

static Status fftw_open(Engine **engine, const EngineRequest *request, Error *err)
{
    return cpu_engine_open(engine, library_transform_open, request->series, request->precision,
                           request->caller, err);
}

const EngineKind engine_kinds[] = {
    {"the lean kernels", &variants[VARIANT_LEAN], device_applies, device_open},
    {"the wide kernels", &variants[VARIANT_WIDE], device_applies, device_open},
    {"the portable kernels", &variants[VARIANT_PORTABLE], device_applies, device_open},
    {"clFFT", &variants[VARIANT_CLFFT], device_applies, device_open},
    {"our own FFT", NULL, own_fft_applies, own_fft_open},
    {"FFTW", NULL, always_applies, fftw_open},
};

const EngineKind *const portable_engine = &engine_kinds[2];

const EngineKind *engine_of_variant(const Variant *variant)
{
    const EngineKind *kind = engine_kinds;
    while (kind->variant != variant)
        kind++;
    return kind;
}

Status engine_open_on_cpu(Engine **engine, const ScreenSeries *series, Precision precision,
                          const Caller *caller, Error *err)
{
    EngineRequest request = {series, precision, .caller = caller};
    const EngineKind *kind = engine_of_variant(NULL);
    while (kind->applies(kind, &request, err) != STATUS_OK)
        kind++;
    return kind->open(engine, &request, err);
}
