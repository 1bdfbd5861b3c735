/* Four lanes, which the compiler gives to whatever vectors every processor of its kind has. */
#define N_LANES 4
#define LOOPS staged_loops_plain
#define LARGER(a, b) (((a) & ((a) > (b))) | ((b) & ((a) <= (b))))

#include "staged/loops_body.h"
