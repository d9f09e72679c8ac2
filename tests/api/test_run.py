import pytest
from support import run

import benchbench
from benchbench.scenario import catalog

pytestmark = pytest.mark.slow


def test_the_whole_catalog_runs_with_a_second_runtime():
    results = run(list(catalog.bundled()), quick=True)
    assert results.exit_status() == 0 and not any(e.is_unchecked for e in results.estimates)
    assert {e.scenario for e in results.estimates if e.speedup and not e.is_baseline} == set(
        catalog.bundled()
    )
    assert benchbench.load(results.path).render("markdown") == results.render("markdown")
