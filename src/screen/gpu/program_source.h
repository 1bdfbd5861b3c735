#ifndef PERIASTRON_SCREEN_GPU_PROGRAM_SOURCE_H
#define PERIASTRON_SCREEN_GPU_PROGRAM_SOURCE_H

#include "opencl/program.h"
#include "screen/gpu/layout.h"

/* The screen's kernels, as they are built for one layout. */
ProgramSource screen_program_source(const Layout *layout, const Device *device);

/* Only the resampler for eccentric orbits, so that a circular search never builds it. */
ProgramSource eccentric_program_source(const Layout *layout, const Device *device);

#endif
