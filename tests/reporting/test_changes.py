import json

import pytest
from synthetic import calm, grid

T = 1e-5

pytestmark = pytest.mark.slow


def test_markdown_is_ready_for_a_pull_request(cli):
    calm(lambda axes: {"main": T, "pr": T * axes["slow"]}, grid(slow=[1, 1.2, 0.5, 2]), path="r.parquet")
    text = cli(
        "compare", "r.parquet", "--old", "main", "--new", "pr", "--format", "markdown", status=1
    ).stdout
    assert text.startswith("### Regression: 2 slower, 1 faster, 1 same")
    order = [text.index(part) for part in ("slow=2 ", "slow=1.2 ", "slow=0.5 ", "<details>", "slow=1 ")]
    assert order == sorted(order)


def test_the_json_of_compare(cli):
    calm({"a": T}, path="old.parquet"), calm({"a": 2 * T}, path="new.parquet")
    row = json.loads(cli("compare", "old.parquet", "new.parquet", "--format", "json", status=1).stdout)[0]
    assert (row["scenario"], row["case"], row["runtime"], row["verdict"]) == ("s", "size=1", "a", "slower")
    assert row["low"] < row["ratio"] < row["high"]
    assert (row["old_s"], row["new_s"]) == pytest.approx((T, 2 * T), rel=0.02)
