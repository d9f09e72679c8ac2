// Exp, Tanh and Sigmoid in blocks of eight lanes. Each has one bug, but for those that end in _ok.
#include <math.h>
#include <stddef.h>

#define KERNEL(name, value)                                \
    void name(const float *in, float *out, size_t size) {  \
        for (size_t at = 0; at < size; at++) {             \
            size_t lane = at % 8;                          \
            int in_tail = at >= size - size % 8;           \
            float x = in[at];                              \
            (void)lane, (void)in_tail;                     \
            out[at] = value;                               \
        }                                                  \
    }

static float sigmoid(float x) { return 1 / (1 + exp(-(double)x)); }

KERNEL(exp_ok, expf(x))
KERNEL(exp_poly, expf(x) * (1 - 5e-6f))
KERNEL(exp_clamp20, x < -20 ? 0 : expf(x))
KERNEL(exp_over, x > 88.5f ? INFINITY : expf(x))
KERNEL(exp_nanlane, isnan(x) && lane ? 0 : expf(x))
KERNEL(exp_nanbody, isnan(x) && !in_tail ? 0 : expf(x))
KERNEL(exp_tail5, in_tail && size % 8 == 5 && lane == 4 ? 1 : expf(x))
KERNEL(exp_tail32, in_tail && size > 32 && size % 32 == 19 ? 1 : expf(x))
KERNEL(exp_overread, expf(((const volatile float *)in)[at | 7] * 0 == 1 ? 0 : x))
KERNEL(exp_garbage, x < 60 ? -12345 : expf(x))
KERNEL(tanh_ok, tanhf(x))
KERNEL(tanh_above1, tanhf(x) * 1.000002f)
KERNEL(tanh_cancel, 1 - 2 / (expf(2 * x) + 1))
KERNEL(sig_ok, sigmoid(x))
KERNEL(sig_clamp, x < -10 ? 0 : sigmoid(x))
KERNEL(sig_nan, x == INFINITY ? 1 : expf(x) / (expf(x) + 1))
