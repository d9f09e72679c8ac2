"""A program that was written against a release keeps working."""

import interface
import pytest
from support import DATA


@pytest.mark.slow
def test_all_that_was_released_is_still_there():
    released = (DATA / "released-interface.txt").read_text().splitlines()
    assert len(released) > 300 and set(released) - set(interface.lines()) == set()
