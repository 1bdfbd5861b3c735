/* Prints the CPU's yardstick, in seconds, for the production task's padded length. */
#include "yardstick.h"

#include <stdio.h>

int main(void)
{
    double time_s;
    Error err;
    if (cpu_yardstick(&time_s, 3 << 22, &err) != STATUS_OK) {
        fprintf(stderr, "%s\n", err.text);
        return 1;
    }
    return printf("%.6f\n", time_s) < 0;
}
