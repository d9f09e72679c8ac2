"""The Python that `explain` and `tune` write needs nothing of benchbench."""

import subprocess
import sys

import pytest
from support import DATA, model_file, run

from benchbench.runtimes import registry, snippets, spec_syntax

GRAPH = "g (float[1,2] A, float[1,2] B) => (float[1,2] Y, float[1,2] Z) { Y = Neg(A)  Z = Abs(B) }"
ALONE = "import sys; sys.modules['benchbench'] = None\n"
ASKING = """
import numpy as np
feeds = {'B': np.array([[-5, 1]], 'float32'), 'A': np.array([[2, 3]], 'float32')}
print([(one.to_numpy() if hasattr(one, 'to_numpy') else one).tolist() for one in next(answer([feeds]))])
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["opencv", "tract", "onnx-light-cpu"])
def test_a_runtime_is_set_up_through_its_own_api(name, monkeypatch):
    monkeypatch.syspath_prepend(DATA / "stand_in")
    monkeypatch.setenv("PYTHONPATH", str(DATA / "stand_in"))
    if why := registry.why_missing(name):
        pytest.skip(why)
    model_file(GRAPH)
    specs = [name, f"{name},prebuilt=on"]
    for runtime, e in zip(spec_syntax.from_command_line(specs), run("m.onnx", specs).estimates, strict=True):
        assert e.status == "ok"
        snippet = snippets.setup_snippet(runtime, e.measurement.head, [], ["Y", "Z"])
        program = ALONE + snippets.for_a_server(snippet, "m.onnx", 1) + ASKING + snippet.version
        printed = subprocess.check_output([sys.executable, "-c", program], text=True)
        assert printed.strip() == "[[[-2.0, -3.0]], [[5.0, 1.0]]]"
