// TreeEnsemble, for forests whose tests are all x <= split and whose leaves are summed into one target.
#include <stdint.h>
#include <stdlib.h>

// A test, or with feature -1 a leaf whose weight is `value`.
typedef struct {
    int32_t feature, next[2];
    float value;
} Node;

typedef struct {
    size_t trees;
    int32_t *roots;
    Node *nodes;  // the tests, and then the leaves
} Forest;

// A null pointer says that this forest is not supported.
Forest *plan(int64_t targets, int64_t aggregate, int64_t transform, const int64_t *roots, size_t trees,
             const uint8_t *modes, size_t tests, const int64_t *features, const float *splits,
             const int64_t *if_true, const int64_t *true_is_leaf, const int64_t *if_false,
             const int64_t *false_is_leaf, const float *weights, size_t leaves) {
    if (targets != 1 || aggregate != 1 || transform != 0) return NULL;
    for (size_t at = 0; at < tests; at++)
        if (modes[at] != 0) return NULL;
    Forest *forest = malloc(sizeof *forest);
    *forest = (Forest){trees, malloc(trees * sizeof(int32_t)), malloc((tests + leaves) * sizeof(Node))};
    for (size_t tree = 0; tree < trees; tree++) forest->roots[tree] = roots[tree];
    for (size_t at = 0; at < tests; at++) {
        int32_t no = if_false[at] + tests * false_is_leaf[at], yes = if_true[at] + tests * true_is_leaf[at];
        forest->nodes[at] = (Node){features[at], {no, yes}, splits[at]};
    }
    for (size_t at = 0; at < leaves; at++) forest->nodes[tests + at] = (Node){-1, {0, 0}, weights[at]};
    return forest;
}

void predict(const Forest *forest, const float *x, float *y, size_t rows, size_t features) {
    for (size_t row = 0; row < rows; row++, x += features) {
        float sum = 0;
        for (size_t tree = 0; tree < forest->trees; tree++) {
            const Node *node = forest->nodes + forest->roots[tree];
            while (node->feature >= 0) node = forest->nodes + node->next[x[node->feature] <= node->value];
            sum += node->value;
        }
        y[row] = sum;
    }
}

void release(Forest *forest) {
    free(forest->roots);
    free(forest->nodes);
    free(forest);
}
