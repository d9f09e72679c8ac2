"""Two ways to run the command. It must end with `status`, or one of several, and never with a traceback."""

import logging
import subprocess
import sys

import pytest

from benchbench.cli import main


def checked(done, status):
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode in (status if isinstance(status, tuple) else [status]), done.stdout + done.stderr
    return done


@pytest.fixture
def cli(capfd):
    """In this process, which saves a second of imports. Its signals and its streams are left as they are."""

    def cli(*arguments, status=0):
        words, log = list(map(str, arguments)), logging.getLogger("benchbench")
        capfd.readouterr()
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ending:
            patch.setattr("benchbench.cli._set_up_process", lambda: None)
            patch.setattr(sys, "argv", ["benchbench", *words])
            patch.setattr(log, "handlers", [])
            patch.setattr(log, "propagate", True)
            main()
        log.setLevel(logging.NOTSET)
        return checked(
            subprocess.CompletedProcess(words, ending.value.code or 0, *capfd.readouterr()), status
        )

    return cli


@pytest.fixture
def real_cli():
    """In a process of its own. `options` are those of `subprocess.run`."""

    def real_cli(*arguments, status=0, **options):
        command = [sys.executable, "-m", "benchbench", *map(str, arguments)]
        return checked(
            subprocess.run(command, capture_output=True, text=True, timeout=120, **options), status
        )

    return real_cli
