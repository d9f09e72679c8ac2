#include <math.h>
#include <stddef.h>

void abs_f32(const float *x, float *y, size_t size) {
    for (size_t at = 0; at < size; at++) {
        y[at] = fabsf(x[at]);
    }
}
