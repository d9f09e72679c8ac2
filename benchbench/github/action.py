"""The two steps of action.yml. The first runs the pull request's code, and only the second has the token."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from ..api.run import run
from ..common import exit_status, writing
from ..common.errors import BenchbenchError
from ..reporting.document import Document
from ..runtimes.builds.build import short_hash
from ..runtimes.commits.git import ALL_BRANCHES, PREFIX, Repository
from .comments import Comments

log = logging.getLogger("benchbench")

_SAFE_FOR_FORKS = "pull_request"  # the one event under which a fork's code gets no token that can write


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def _event() -> dict[str, Any]:
    event: dict[str, Any] = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    return event


def _is_of_a_fork(event: dict[str, Any]) -> bool:
    """A fork that has been deleted has no repository."""
    if pull := event.get("pull_request"):
        source = pull["head"]["repo"]
    else:
        source = (
            event["workflow_run"]["head_repository"] if "workflow_run" in event else event.get("repository")
        )
    return (source or {}).get("full_name") != os.environ["GITHUB_REPOSITORY"]


def _name() -> str:
    """Of this use of the action, among those of one pull request."""
    return short_hash(
        [os.environ.get("GITHUB_WORKFLOW", ""), os.environ.get("GITHUB_JOB", ""), _input("scenario")]
    )


def _report_path() -> Path:
    return Path(os.environ["RUNNER_TEMP"], f"benchbench-{_name()}.md")


def _revision(event: dict[str, Any]) -> str:
    """A checkout is shallow, so the history is fetched. Old files are fetched only when they are needed."""
    repository = Repository.around(Path.cwd())
    if repository is None:
        raise BenchbenchError("there is no repository here. Put actions/checkout before this step.")
    if repository.is_shallow:
        repository.git(
            "fetch", "--quiet", "--tags", "--unshallow", "--filter=blob:none", "origin", ALL_BRANCHES
        )
    if given := _input("against").removeprefix(PREFIX):
        return given if repository.find(given.removesuffix("...")) else f"origin/{given}"
    return f"origin/{event['pull_request']['base']['ref']}..." if "pull_request" in event else "HEAD~1"


def _race() -> tuple[str, int]:
    """The report, and the exit status."""
    event = _event()
    has_foreign_code = "pull_request" in event or "workflow_run" in event or "issue" in event
    is_own = "issue" not in event and not _is_of_a_fork(event)
    if has_foreign_code and not is_own and os.environ["GITHUB_EVENT_NAME"] != _SAFE_FOR_FORKS:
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
    return results.render_with_comparison("markdown"), results.exit_status()


def race() -> int:
    """A failure is reported too, so that no earlier verdict stays on the pull request."""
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
    """One that cannot be posted fails nothing, since the job's summary has the same."""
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
