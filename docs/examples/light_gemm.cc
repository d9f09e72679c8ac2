// Makes a kernel of onnx-light-cpu's GemmPlan, for MatMul with constant weights.
#include "onnx_light_cpu/impl/math/gemm/gemm_plan.h"

using Plan = onnx_light_cpu::GemmPlan<float>;

extern "C" Plan *plan(const float *b, size_t rows, size_t depth, size_t columns) {
    onnx_light_cpu::GemmPlanOptions<float> options;
    options.m = rows, options.k = depth, options.n = columns;
    options.constant_b = {b, depth * columns};
    return new Plan(options);
}

extern "C" void multiply(const Plan *plan, const float *a, float *y) {
    plan->Execute(a, static_cast<const float *>(nullptr), y);
}

extern "C" void release(Plan *plan) { delete plan; }
