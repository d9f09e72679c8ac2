import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from support import built, plans

FOREST = '[model]\ngenerator = "tree_ensemble"\ntrees = 13\nfeatures = 5\nbatch = 9\n'

pytestmark = pytest.mark.slow


def test_the_forest_follows_its_formula():
    model, feeds = built(plans(FOREST)[0])
    expected = np.zeros((9, 1))
    for row, x in enumerate(feeds["X"]):
        for tree in range(13):
            node = 0
            while node < 15:
                node = 2 * node + (1 if x[(tree + node) % 5] <= (node % 7 - 3) / 4 else 2)
            expected[row] += ((node - 15 + tree) % 11 - 5) / (8 * 13)
    np.testing.assert_allclose(ReferenceEvaluator(model).run(None, feeds)[0], expected, atol=1e-6)


@pytest.mark.parametrize("keys", ["", "depth = 1", "targets = 3", 'dtype = "float64"', "seed = 3\ndepth = 9"])
def test_the_forest_s_evaluator_agrees_with_the_standard_s(keys):
    plan = plans(FOREST + keys)[0]
    model, feeds = built(plan)
    onnx.checker.check_model(model, full_check=True)
    ours, theirs = plan.evaluate(feeds)[0], ReferenceEvaluator(model).run(None, feeds)[0]
    np.testing.assert_allclose(ours, theirs, atol=1e-6, strict=True)
    assert np.ptp(ours) > 0
