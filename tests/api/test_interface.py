"""A program that was written against a release keeps working."""

import interface
import pytest
import typer.main
from support import DATA

import benchbench
from benchbench.cli.commands import app


@pytest.mark.slow
def test_all_that_was_released_is_still_there():
    released = (DATA / "released-interface.txt").read_text().splitlines()
    # The default is None, which still means 5% unless the scenario has a threshold of its own.
    reworded = {f"{name}: keyword threshold='5%'" for name in ("bisect", "compare", "run")}
    assert len(released) > 300 and set(released) - set(interface.lines()) == reworded


def test_every_command_has_a_function_of_its_name():
    commands = [name for name, one in typer.main.get_command(app).commands.items() if not one.hidden]
    assert [getattr(benchbench, name).__name__ for name in commands] == commands


def test_importing_everything_leaves_python_s_list_alone():
    names = {}
    exec("from benchbench import *", names)
    assert "run" in names and "list" not in names


def test_statuses_and_verdicts_pass_for_plain_strings():
    comparison = benchbench.compare(DATA / "after.parquet", old="base", new="mine", select="size=1")
    assert comparison.counts() == {"faster": 1}
    assert type(comparison.changes[0].to_dict()["verdict"]) is str
    assert {type(status) for status in benchbench.load(DATA / "after.parquet").summary().status} == {str}
