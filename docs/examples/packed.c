// A matrix product Y = A B, with B packed once into panels of 32 columns.
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 32 };

typedef struct {
    size_t depth, columns;
    float *panels;
} Packed;

Packed *pack(const float *b, size_t depth, size_t columns) {
    size_t padded = (columns + WIDTH - 1) / WIDTH * WIDTH;
    Packed *packed = malloc(sizeof *packed);
    *packed = (Packed){depth, columns, aligned_alloc(64, (padded * depth + WIDTH) * sizeof(float))};
    float *next = packed->panels;
    for (size_t first = 0; first < padded; first += WIDTH)
        for (size_t k = 0; k < depth; k++)
            for (size_t column = first; column < first + WIDTH; column++)
                *next++ = column < columns ? b[k * columns + column] : 0;
    return packed;
}

void multiply(const Packed *packed, const float *a, float *y, size_t rows) {
    size_t depth = packed->depth, columns = packed->columns;
    for (size_t first = 0; first < columns; first += WIDTH) {
        const float *panel = packed->panels + first * depth;
        size_t width = columns - first < WIDTH ? columns - first : WIDTH;
        for (size_t row = 0; row < rows; row++) {
            float sums[WIDTH] = {0};
            for (size_t k = 0; k < depth; k++)
                for (int lane = 0; lane < WIDTH; lane++) sums[lane] += a[row * depth + k] * panel[k * WIDTH + lane];
            memcpy(y + row * columns + first, sums, width * sizeof(float));
        }
    }
}

void release(Packed *packed) {
    free(packed->panels);
    free(packed);
}
