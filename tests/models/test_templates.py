import pytest

import benchbench
from benchbench import BenchbenchError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "op", ["Softmax", "conv", "Gather", "LSTM", "Split", "Loop", "SequenceAt", "Imputer"]
)
def test_new_writes_a_scenario_that_passes(op):
    path = benchbench.new(op)
    assert "#" in path.read_text()
    assert {f.verdict for f in benchbench.check(path, runtimes="onnxruntime").findings} == {"PASS"}
    with pytest.raises(BenchbenchError, match="--force"):
        benchbench.new(op)
