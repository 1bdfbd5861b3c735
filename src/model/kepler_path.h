#ifndef PERIASTRON_MODEL_KEPLER_PATH_H
#define PERIASTRON_MODEL_KEPLER_PATH_H

/* The eccentric resampler's recipe, from the definition that the kernels use. */
#include "../../kernels/kepler.cl"

#endif
