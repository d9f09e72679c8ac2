"""Runs the two steps of action.yml.

The first runs the pull request's code, and only the second has the token.
"""

import json
import logging
import os
from pathlib import Path
from typing import Any

from ..commands.run import run
from ..common import exit_status, writing
from ..common.errors import BenchbenchError
from ..reporting.tables.document import Document
from ..runtimes.builds.build import short_hash
from ..runtimes.commits.git import ALL_BRANCHES, PREFIX, Repository
from .comments import Comments

log = logging.getLogger("benchbench")

_SAFE_FOR_FORKS = "pull_request"  # the one event under which a fork's code gets no token that can write
_OF_THE_BASE = ("pull_request_target", "workflow_run", "issue_comment")  # these check out the base branch


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def _event() -> dict[str, Any]:
    event: dict[str, Any] = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    return event


def _is_of_a_fork(event: dict[str, Any]) -> bool:
    """Tell whether the event's pull request comes from a fork.

    One that has been deleted has no repository.
    """
    return (event["pull_request"]["head"]["repo"] or {}).get("full_name") != os.environ["GITHUB_REPOSITORY"]


def _name() -> str:
    """Return a name for this use of the action.

    The jobs of a matrix share GITHUB_JOB, and differ in their values.
    """
    names = ("GITHUB_WORKFLOW", "GITHUB_JOB", "BENCHBENCH_MATRIX")
    return short_hash([*(os.environ.get(name, "") for name in names), _input("scenario")])


def _report_path() -> Path:
    return Path(os.environ["RUNNER_TEMP"], f"benchbench-{_name()}.md")


def _revision(event: dict[str, Any]) -> str:
    """Return the revision to race against, after fetching the history that a shallow checkout lacks."""
    repository = Repository.required_around(Path.cwd())
    if repository is None:
        raise BenchbenchError("there is no repository here. Put actions/checkout before this step.")
    if repository.is_shallow:
        # After a push of an annotated tag, the checkout has a plain tag of that name, which --force replaces.
        repository.git(
            "fetch",
            "--quiet",
            "--force",
            "--tags",
            "--unshallow",
            "--filter=blob:none",
            "origin",
            ALL_BRANCHES,
        )
    revision = f"origin/{event['pull_request']['base']['ref']}..." if "pull_request" in event else "HEAD~1"
    if given := _input("against").removeprefix(PREFIX):
        revision = given if repository.find(given.removesuffix("...")) else f"origin/{given}"
    record = repository.working_record([])
    if record and record["commit"] == repository.resolve("against", revision):
        raise BenchbenchError(
            f"{revision} is the commit that is checked out, so it would be raced against itself. "
            "Check out the change, or set 'against' to an earlier revision."
        )
    return revision


def _race() -> tuple[str, int]:
    """Run the race, and return its report in Markdown and its exit status."""
    event, name = _event(), os.environ["GITHUB_EVENT_NAME"]
    if name in _OF_THE_BASE:
        raise BenchbenchError(
            f"under {name}, the checkout is of the base branch, and the job's token can write. "
            f"Use 'on: {_SAFE_FOR_FORKS}'."
        )
    if "pull_request" in event and _is_of_a_fork(event) and name != _SAFE_FOR_FORKS:
        raise BenchbenchError(
            "under this event, a fork's code would run beside a token that can write. "
            f"Use 'on: {_SAFE_FOR_FORKS}'."
        )
    scenarios = [line.strip() for line in _input("scenario").splitlines() if line.strip()]
    results = run(
        scenarios,
        against=PREFIX + _revision(event),
        threshold=_input("threshold") or None,
        output=_report_path().with_suffix(".parquet"),
        force=True,
        plots=False,
    )
    results.log_failures()
    assert results.comparison
    return results.comparison.render("markdown"), results.exit_status()


def race() -> int:
    """Run the action's first step.

    A failure is reported too, so that no earlier verdict stays on the pull request.
    """
    report = Document()
    report.heading("No verdict: the benchmark could not be run")
    report.say("The job's log says why.")
    text = report.render("markdown")
    try:
        text, status = _race()
        log.info("%s", text.partition("\n")[0].lstrip("# "))
        return status
    finally:
        writing.write(_report_path(), text.encode())
        writing.append(Path(os.environ["GITHUB_STEP_SUMMARY"]), text.encode())


def comment() -> int:
    """Post the report on the pull request.

    If that cannot be done, nothing fails, since the job's summary has it too.
    """
    event = _event()
    if "pull_request" not in event or _is_of_a_fork(event) or not _report_path().exists():
        log.info(
            "No comment: this is no pull request from this repository. The job's summary has the verdict."
        )
        return exit_status.SUCCESS
    address = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}"
    comments = Comments(address, os.environ["GITHUB_TOKEN"], int(event["pull_request"]["number"]))
    try:
        comments.put(_report_path().read_text("utf-8"), f"<!-- benchbench {_name()} -->")
    except OSError as error:
        log.warning("No comment was posted (%s). Give the job 'pull-requests: write'.", error)
    return exit_status.SUCCESS
