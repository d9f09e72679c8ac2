import synthetic
from synthetic import calm, grid

from benchbench.analysis import history

T = 1e-5


def test_history_marks_real_steps_and_never_joins_machines():
    one = grid(size=[1])
    runs = [
        calm({"a": T}, one),
        synthetic.results({"a": T}, one, synthetic.still(clock=1.15)),
        calm({"a": 9 * T}, one, key="other", cpu="Other"),
        calm({"a": 1.5 * T}, one),
    ]
    lines = history.trace([(run.recording, run.estimates) for run in runs])
    steps = [[(moment.run, moment.step and moment.step.verdict) for moment in line] for line in lines]
    assert steps == [[(0, None), (1, None), (3, "slower")], [(2, None)]]
