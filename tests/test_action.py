"""action.yml, on a local repository and a mock of GitHub's API."""

import http.server
import json
import os
import subprocess
import threading
from pathlib import Path

import pytest
import yaml
from repository import SCENARIO, commit, git, start, write
from support import ROOT

from benchbench import BenchbenchError
from benchbench.github import action, install

pytestmark = pytest.mark.slow


@pytest.fixture
def github(monkeypatch, tmp_path, exact_clock):
    """Returns the comments, and a function that starts an event."""
    comments = [{"id": at, "user": {"type": "User"}, "body": "hello"} for at in range(100)]

    failures = [502]  # the first attempt to post
    monkeypatch.setattr("benchbench.github.comments._WAITS_S", [0])

    class Api(http.server.BaseHTTPRequestHandler):
        def reply(self, value):
            self.send_response(200 if self.headers["Authorization"] == "Bearer token" else 403)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        def body(self):
            return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

        def do_GET(self):
            page = int(self.path.removeprefix("/repos/us/k/issues/7/comments?per_page=100&page="))
            self.reply(comments[100 * (page - 1) : 100 * page])

        def do_POST(self):
            if failures:
                self.send_error(failures.pop())
                return
            comments.append(self.body() | {"id": len(comments), "user": {"type": "Bot"}})
            self.reply({})

        def do_PATCH(self):
            comments[int(self.path.removeprefix("/repos/us/k/issues/comments/"))] |= self.body()
            self.reply({})

    def event(name="pull_request", source="us/k"):
        pull = {"number": 7, "base": {"ref": "main"}, "head": {"repo": {"full_name": source}}}
        (tmp_path / "event.json").write_text(json.dumps({"pull_request": pull}))
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)

    with http.server.HTTPServer(("127.0.0.1", 0), Api) as server:
        variables = {
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_EVENT_PATH": tmp_path / "event.json",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary.md",
            "GITHUB_REPOSITORY": "us/k",
            "GITHUB_TOKEN": "token",
            "RUNNER_TEMP": tmp_path,
            "INPUT_SCENARIO": "bench/k.toml",
            "INPUT_THRESHOLD": "100%",
            "no_proxy": "127.0.0.1",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield comments, event
        server.shutdown()


def test_one_comment_with_one_verdict_is_kept_up_to_date(github, monkeypatch, tmp_path):
    comments, event = github
    Path("origin").mkdir()
    monkeypatch.chdir("origin")
    write(start(), SCENARIO.replace('"numpy", "mine=', '"@everyone <b>='))
    git("config", "uploadpack.allowFilter", "true")
    commit(pause=200)
    git("checkout", "--quiet", "-b", "branch")
    commit(pause=5000)
    git("clone", "--quiet", "--depth=1", Path.cwd().as_uri(), "../checkout")
    git("tag", "--annotate", "v1", "-m", "a release")
    monkeypatch.chdir("../checkout")
    git("tag", "v1")  # as actions/checkout leaves an annotated tag that was pushed
    event()
    assert (action.race(), action.comment()) == (1, 0)
    (own,) = comments[100:]
    assert own["body"].startswith("### Regression") and own["body"].startswith(
        (tmp_path / "summary.md").read_text()
    )
    assert "@everyone" not in own["body"] and "<b>" not in own["body"]
    write("k.c", "no C")
    with pytest.raises(BenchbenchError):
        action.race()
    assert action.comment() == 0 and len(comments) == 101 and own["body"].startswith("### No verdict")
    monkeypatch.setenv("BENCHBENCH_MATRIX", '{"compiler": "clang"}')
    with pytest.raises(BenchbenchError):
        action.race()
    assert action.comment() == 0 and len(comments) == 102


def test_a_fork_gets_no_comment_and_never_runs_beside_a_token_that_can_write(github):
    comments, event = github
    event("pull_request_target", source="them/k")
    with pytest.raises(BenchbenchError, match="Use 'on: pull_request'"):
        action.race()
    event(source="them/k")
    assert action.comment() == 0 and len(comments) == 100


def test_only_the_last_step_has_the_token_and_no_input_reaches_a_shell():
    described = yaml.safe_load((ROOT / "action.yml").read_text())
    *earlier, last = described["runs"]["steps"]
    assert list(described["inputs"]) == ["scenario", "against", "threshold", "comment"]
    assert (
        "token" not in json.dumps(earlier).lower()
        and "head.repo.full_name == github.repository" in last["if"]
    )
    assert not any("${{" in step["run"] for step in (*earlier, last))


@pytest.mark.parametrize("name", ["pull_request_target", "workflow_run", "issue_comment"])
def test_an_event_that_checks_out_the_base_is_refused(github, name):
    github[1](name)
    with pytest.raises(BenchbenchError, match="the checkout is of the base branch"):
        action.race()


def test_a_commit_is_not_raced_against_itself_and_git_s_refusal_is_passed_on(github, monkeypatch):
    github[1]()
    start(), commit(pause=200), git("update-ref", "refs/remotes/origin/main", "HEAD")
    with pytest.raises(BenchbenchError, match="raced against itself"):
        action.race()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(BenchbenchError, match="dubious ownership"):
        action.race()


def test_the_action_s_environment_sees_what_earlier_steps_installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("venv.EnvBuilder._setup_pip", lambda *_: None)
        patch.setattr("subprocess.run", lambda *_, **__: None)
        install.install("benchbench", Path("environment").absolute())
    assert subprocess.run(["environment/bin/python", "-I", "-c", "import yaml"]).returncode == 0
