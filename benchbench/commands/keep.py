"""`keep`: hold on to a build under a name."""

import contextlib
import dataclasses
import re
import time
from dataclasses import dataclass
from pathlib import Path

from .. import models
from ..common import units
from ..common.enums import Status
from ..common.errors import BenchbenchError, Incomplete
from ..planning.runtimes import ready
from ..runtimes import spec_syntax
from ..runtimes.builds import store
from ..runtimes.builds.nearby import code_near
from ..runtimes.builds.reading import LoadedBuild
from ..runtimes.builds.tracker import Tracker
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import Failure
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..runtimes.workspace import Workspace
from ..scenario import scenario
from ..scenario.cases import expand
from ..worker.protocol import FirstCall

_TRIAL = 'model = { op = "Abs" }\ninputs.X = { dtype = "float32", shape = [8] }'
_TIMEOUT_S = 60.0


@dataclass(frozen=True)
class Kept:
    name: str
    build: str
    size: int  # of the copies, in bytes
    replaced: str | None  # the build that had the name before

    def render(self) -> str:
        text = f"Kept build {self.build} ({units.size(self.size)}) as {self.name}"
        if self.replaced is not None and self.replaced != self.build:
            text += f", in place of {self.replaced}"
        return f"{text}. Run it with --runtime kept:{self.name}\n"


def _loaded_code(runtime: RuntimeSpec, workspace: Workspace, tracker: Tracker) -> LoadedBuild:
    """Find the code that a runtime loads.

    It is given a small model, which it may refuse, since it may open libraries only then.
    """
    (case,) = expand(scenario.parse(_TRIAL, "keep", "keep", Path()))
    workload = Workload(models.plan(case), workspace.folder / "trial")
    with contextlib.closing(WorkerFactory(1, [], workspace, _TIMEOUT_S, tracker=tracker)) as factory:
        factory.require_started([runtime])
        if not factory.can_start(runtime):
            raise BenchbenchError(
                f"keep: '{runtime.spec}' is for another kind of CPU. Keep it on one of those."
            )
        worker, since_ns = factory.get(runtime), time.time_ns()
        try:
            if not runtime.is_native:  # its library is open already, and it may be for any model
                workload.load(worker, dataclasses.replace(runtime, model=None), threads=1)
                worker.ask(FirstCall())
        except Failure as failure:
            if failure.status == Status.UNAVAILABLE:
                raise BenchbenchError(
                    f"keep: '{runtime.spec}' cannot be loaded: {failure.full_reason}."
                ) from None
        return tracker.read_after_first_call(worker, runtime, since_ns) if worker.alive else worker.code


def keep(name: str, spec: str) -> Kept:
    """Keep the build that `spec` loads now, so that the spec `kept:NAME` runs it."""
    if not re.fullmatch(spec_syntax.KEPT_NAME, name):
        raise BenchbenchError(f"keep: '{name}' cannot be a name. Use letters, digits, '-', '_' and '.'.")
    runtime = spec_syntax.only_one(spec, "keep")
    if runtime.kept:
        raise BenchbenchError(f"keep: '{spec}' is kept already. Name a runtime that is not.")
    runtime = ready(runtime, None, [])
    before = store.find(store.key_of_name(name))
    with contextlib.closing(Workspace()) as workspace:
        tracker = Tracker(workspace)
        code = _loaded_code(runtime, workspace, tracker)
        if code.build is None:
            raise Incomplete(f"keep: a library of '{spec}' was removed or replaced as it loaded. Try again.")
        nearby = [] if runtime.is_native else code_near(code.files, tracker.reader.digests)
        build = dataclasses.replace(store.with_files(runtime, code.files), nearby=nearby, name=name)
        try:
            store.keep(build)
        except store.CannotKeep as error:
            raise Incomplete(f"keep: {error}.") from None
        tracker.reader.digests.save()
        store.remove_unneeded_copies()
    return Kept(name, build.id, build.size(), before.id if before else None)
