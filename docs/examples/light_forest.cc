// Makes a kernel of onnx-light-cpu's TreeEnsemblePlan, for the forests that benchbench generates.
// The plan takes doubles in a vector, so each call converts its input and its output.
#include <algorithm>

#include "onnx_light_cpu/reference/tree_ensemble_reference.h"

namespace light = onnx_light_cpu::reference;

extern "C" light::TreeEnsemblePlan *plan(
    int64_t columns, int64_t targets, const int64_t *roots, size_t trees, const int64_t *features, size_t tests,
    const float *splits, const int64_t *if_true, const int64_t *true_is_leaf, const int64_t *if_false,
    const int64_t *false_is_leaf, const int64_t *leaf_targets, const float *weights, size_t leaves) {
    light::TreeEnsembleAttributes forest;
    forest.n_features = columns, forest.n_targets = targets;
    forest.tree_roots.assign(roots, roots + trees);
    forest.nodes_modes.resize(tests);  // zero is x <= split
    forest.nodes_featureids.assign(features, features + tests);
    forest.nodes_splits.assign(splits, splits + tests);
    forest.nodes_truenodeids.assign(if_true, if_true + tests);
    forest.nodes_trueleafs.assign(true_is_leaf, true_is_leaf + tests);
    forest.nodes_falsenodeids.assign(if_false, if_false + tests);
    forest.nodes_falseleafs.assign(false_is_leaf, false_is_leaf + tests);
    forest.leaf_targetids.assign(leaf_targets, leaf_targets + leaves);
    forest.leaf_weights.assign(weights, weights + leaves);
    return new light::TreeEnsemblePlan(forest);
}

extern "C" void predict(const light::TreeEnsemblePlan *plan, const float *x, size_t size, size_t rows, float *y) {
    std::ranges::copy(plan->Evaluate({x, x + size}, rows), y);
}

extern "C" void release(light::TreeEnsemblePlan *plan) { delete plan; }
