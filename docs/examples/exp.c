// Exp by a polynomial that the compiler can vectorize. A lower DEGREE is faster, and less accurate.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef DEGREE
#define DEGREE 7
#endif

static inline float power_of_two(int32_t exponent) {
    int32_t bits = (exponent + 127) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

void exp_f32(const float *x, float *y, size_t size) {
    static const float taylor[] = {1, 1, 1 / 2.f, 1 / 6.f, 1 / 24.f, 1 / 120.f, 1 / 720.f, 1 / 5040.f};
    const float rounder = 12582912; // Adding 1.5 * 2^23 rounds a float to a whole number.
    for (size_t at = 0; at < size; at++) {
        float clamped = x[at] < -104 ? -104 : x[at];
        clamped = clamped > 89 ? 89 : clamped;
        float twos = clamped * 1.44269504f + rounder - rounder;
        float rest = clamped - twos * 0.693145752f - twos * 1.42860677e-6f;
        float sum = taylor[DEGREE];
#pragma GCC unroll 8
        for (int term = DEGREE - 1; term >= 0; term--) {
            sum = sum * rest + taylor[term];
        }
        // Two factors reach the denormals and infinity, which one could not.
        int32_t half = (int32_t)twos >> 1;
        y[at] = sum * power_of_two(half) * power_of_two((int32_t)twos - half);
    }
}
