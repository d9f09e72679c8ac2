// Abs with Arm's NEON instructions. On any other CPU, benchbench calls it unsupported.
#include <arm_neon.h>
#include <math.h>
#include <stddef.h>

void abs_neon(const float *x, float *y, size_t size) {
    size_t i = 0;
    for (; i + 4 <= size; i += 4) vst1q_f32(y + i, vabsq_f32(vld1q_f32(x + i)));
    for (; i < size; i++) y[i] = fabsf(x[i]);
}
