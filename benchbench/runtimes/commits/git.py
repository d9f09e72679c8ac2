"""Reads a git repository. Nothing here changes its files, its index, its branches or its worktrees."""

import contextlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import BenchbenchError, ToolFailed
from ...common.text import shorten
from ...results.metadata import CommitRecord
from ..runtime_spec import BUILD_PRODUCT, CODE_FILE, Checkout

PREFIX = "git:"
ALL_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")  # they would override the folder
_SUBMODULE_MODE = "160000"


def environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    return inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, path: Path) -> "Repository | None":
        """Return the repository that holds a path, or None if there is none that git will open."""
        with contextlib.suppress(ToolFailed):
            return cls.required_around(path)
        return None

    @classmethod
    def required_around(cls, path: Path) -> "Repository | None":
        """Return the repository that holds `path`, or None.

        If git refuses it, as for its ownership, raise git's complaint.
        """
        folder = next(filter(os.path.isdir, (path, *path.parents)))
        if not shutil.which("git") or not any(
            (place / ".git").exists() for place in (folder, *folder.resolve().parents)
        ):
            return None
        return cls(Path(cls(folder).git("rev-parse", "--show-toplevel")))

    def git(self, *words: str, variables: Mapping[str, str] = {}, feed: str = "") -> str:
        done = subprocess.run(
            ["git", "-C", self.root, *words],
            input=os.fsencode(feed),
            capture_output=True,
            env=environment() | dict(variables),
        )
        if done.returncode:
            raise ToolFailed(f"git {shlex.join(words)} failed:", done.stderr.decode(errors="replace"))
        return os.fsdecode(done.stdout).removesuffix("\n")

    def attempt(self, *words: str) -> str | None:
        try:
            return self.git(*words)
        except ToolFailed:
            return None

    def holds(self, path: str) -> bool:
        """Tell whether a file is the repository's own code.

        Packages installed in an environment inside it are not.
        """
        real = Path(os.path.realpath(path))
        return os.path.isabs(path) and real.is_relative_to(self.root) and "site-packages" not in real.parts

    @property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def find(self, revision: str) -> str | None:
        return self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def resolve(self, option: str, revision: str) -> str:
        """Return the full hash of a revision.

        `A...B` is the merge base, and a side that is left out is HEAD.
        """
        first, dots, other = revision.partition("...")
        if dots:
            ends = [self.resolve(option, side or "HEAD") for side in (first, other)]
            if base := self.attempt("merge-base", *ends):
                return base
            how = "Run: git fetch --unshallow" if self.is_shallow else "Name one commit."
            raise BenchbenchError(
                f"{option}: {first or 'HEAD'} and {other or 'HEAD'} have no commit in common here. {how}"
            )
        if commit := self.find(revision):
            return commit
        if self.find(f"origin/{revision}"):
            how = f"Write {PREFIX}origin/{revision}"
        elif self.is_shallow:
            how = f"This clone is shallow. Run: git fetch --unshallow origin '{ALL_BRANCHES}'"
        else:
            how = "Run 'git fetch' if it is new, or 'git log --oneline --all' to see what there is."
        raise BenchbenchError(f"{option}: the repository has no revision '{revision}'. {how}")

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", commit, of) is not None

    def line(self, after: str, last: str) -> list[str]:
        """Return the commits of `after..last`, oldest first.

        A branch that was merged counts as its merge commit.
        """
        return self.git("rev-list", "--first-parent", "--reverse", last, f"^{after}").split()

    def names(self, commits: list[str]) -> dict[str, str]:
        """Return a short hash and subject for each commit, in the order given."""
        lines = self.git(
            "log", "--no-walk", "--no-show-signature", "--stdin", "--format=%H %s", feed="\n".join(commits)
        )
        subjects = dict(line.partition(" ")[::2] for line in lines.split("\n"))
        return {commit: f"{commit[:8]} ({shorten(subjects[commit], 50)})" for commit in commits}

    def record(self, commit: str, is_dirty: bool = False) -> CommitRecord:
        return CommitRecord(
            commit=f"{commit}-dirty" if is_dirty else commit,
            commit_time=int(self.git("log", "-1", "--no-show-signature", "--format=%ct", commit)),
            commit_depth=None if self.is_shallow else int(self.git("rev-list", "--count", commit)),
        )

    def working_record(self, sources: list[str]) -> CommitRecord | None:
        """Describe the working tree's commit, or return None if there is none yet.

        It is dirty if a tracked file has changed or one of `sources` is new.
        """
        head = self.find("HEAD")
        changed = self.git("status", "--porcelain", "--untracked-files=no")
        inside = [os.path.realpath(path) for path in sources if self.holds(path)]
        new = inside and self.git(
            "--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--", *inside
        )
        return self.record(head, is_dirty=bool(changed or new)) if head else None

    def _own_path(self, name: str) -> Path:
        return self.root / self.git("rev-parse", "--git-path", name)

    def renamed_since(self, commit: str) -> dict[Path, Path]:
        """Map each file of the working tree that git takes for renamed to the
        path that it had at a commit.
        """
        fields = self.git("diff", "-z", "--name-status", "-M30%", "--diff-filter=R", commit, "--").split("\0")
        return {
            self.root / new: self.root / old for old, new in zip(fields[1::3], fields[2::3], strict=False)
        }

    def is_ignored(self, path: str) -> bool:
        return self.attempt("check-ignore", "--quiet", "--", path) is not None

    def is_tracked(self, path: str) -> bool:
        return bool(self.git("--literal-pathspecs", "ls-files", "--", path))

    def has_leftovers(self) -> bool:
        """Tell whether the working tree has code that git does not track, which
        an earlier build may have left.
        """
        places = Checkout(str(self.root), "", "")
        paths = (str(self.root / name) for name in self.git("ls-files", "-z", "--others").split("\0"))
        return (self.root / ".gitmodules").exists() or any(
            CODE_FILE.fullmatch(path) and not places.is_of_a_tool(path) for path in paths
        )

    def copy_working_tree(self, folder: Path) -> None:
        """Copy the files that could be committed now, but for anything that was
        compiled and is not tracked.
        """
        folder.mkdir(parents=True, exist_ok=True)
        if head := self.find("HEAD"):
            self._lend_objects(head, folder).git("read-tree", head)
        tracked, new = (
            self.git("ls-files", "-z", *how).split("\0") for how in ([], ["--others", "--exclude-standard"])
        )
        places = Checkout(str(self.root), str(folder), str(folder))
        new = [
            name
            for name in new
            if name and not BUILD_PRODUCT.fullmatch(name) and not places.is_of_a_tool(str(self.root / name))
        ]
        for name in dict.fromkeys(filter(None, tracked + new)):
            source, copy = self.root / name, folder / name
            if source.is_symlink() or source.is_file():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy, follow_symlinks=False)
            elif (source / ".git").exists():
                Repository(source).copy_working_tree(copy)

    def _lend_objects(self, commit: str, folder: Path) -> "Repository":
        """Make a repository at a commit that borrows this one's objects and
        tags, since a build may ask git.
        """
        copy, git_folder = Repository(folder), folder / ".git"
        copy.git("init", "--quiet", f"--object-format={self.git('rev-parse', '--show-object-format')}")
        (git_folder / "objects/info/alternates").write_bytes(os.fsencode(self._own_path("objects")))
        if (shallow := self._own_path("shallow")).exists():
            shutil.copyfile(shallow, git_folder / "shallow")

        tags = self.git("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
        copy.git(
            "update-ref", "--stdin", feed=f"option no-deref\nupdate HEAD {commit}\n{tags}".rstrip() + "\n"
        )
        if origin := self.attempt("config", "remote.origin.url"):
            copy.git("config", "remote.origin.url", origin)
        return copy

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files and submodules.

        This repository does it, as a partial clone must fetch them.
        """
        folder.mkdir(parents=True, exist_ok=True)
        copy, git_folder = self._lend_objects(commit, folder), self.git("rev-parse", "--absolute-git-dir")
        index = folder / ".git" / "index"
        places = {"GIT_DIR": git_folder, "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(index)}
        plain = [
            word
            for key in ("sparseCheckout", "splitIndex", "fsmonitor")
            for word in ("-c", f"core.{key}=false")
        ]
        copy.git(*plain, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit, variables=places)
        self._export_submodules(commit, copy)

    def _export_submodules(self, commit: str, copy: "Repository") -> None:
        """Check out each submodule in `copy`.

        It comes from this repository's clone if that has the commit, and otherwise from its address.
        """
        paths = copy.attempt(
            "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"
        )
        for key, _, path in (entry.partition("\n") for entry in (paths or "").split("\0") if entry):
            mode, _, wanted, *_ = (
                self.git("--literal-pathspecs", "ls-tree", commit, "--", path).split() or [""] * 3
            )
            if mode != _SUBMODULE_MODE:
                continue
            name = key.removeprefix("submodule.").removesuffix(".path")
            clones = (
                Repository(file)
                for file in (self.root / path, self._own_path(f"modules/{name}"))
                if file.is_dir()
            )
            if source := next((repository for repository in clones if repository.find(wanted)), None):
                source.export(wanted, copy.root / path)
            else:
                copy.git("submodule", "update", "--init", "--recursive", "--", path)
