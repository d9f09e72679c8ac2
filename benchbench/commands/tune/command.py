"""`tune`: the best way to run a model on this machine."""

import contextlib
import dataclasses
import itertools
import logging
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import models
from ...analysis import caveats
from ...analysis.estimates import Estimate, is_sound
from ...common import output_paths, sharing, writing
from ...common.errors import BenchbenchError
from ...common.text import without_paths
from ...common.writing import Folder
from ...measure.race import lock_for_timing
from ...options.commands import TuneOptions
from ...options.declaration import takes
from ...options.selection import spell_selection
from ...options.settings import SweepOptions
from ...options.values import listed
from ...planning.job import Job, plan_job
from ...reporting.words import inputs, phrases
from ...reporting.words.ranking import ranking_in
from ...results import store
from ...runtimes import snippets, spec_syntax
from ...runtimes.factory import WorkerFactory
from ...runtimes.runtime_spec import RuntimeSpec
from ...runtimes.workload import Workload
from ...runtimes.workspace import Workspace
from ...worker.protocol import SaveNative
from ..results import Results
from . import search as tuning
from .report import TuningReport

log = logging.getLogger("benchbench")


@dataclass(frozen=True)
class Tuning(TuningReport):
    results: Results  # of the finalists

    def exit_status(self) -> int:
        return self.conclusion.exit_status


def _job(options: TuneOptions) -> Job:
    """Plan the one case to tune, on one thread, since the threads are searched later."""
    given = listed(options.runtimes)
    of_work: dict[str, Any] = {
        field.name: getattr(options, field.name) for field in dataclasses.fields(SweepOptions)
    }
    of_work["threads"] = 1
    job = plan_job(
        [options.scenario], given or tuning.installed(), SweepOptions(**of_work), original=options.original
    )
    if len(job.cases) > 1:
        first = job.cases[0].case
        flags = " ".join(
            shlex.join(["--select", text])
            for text in spell_selection({axis: [value] for axis, value in first.axes.items()})
        )
        raise BenchbenchError(
            f"{first.source} has {len(job.cases)} cases, and tune takes one. Choose it, as in: {flags}"
        )
    return job


def _beside_the_results(job: Job, results: Path, suffix: str, data: bytes) -> str:
    """Save a form of the model in the results' folder, under a name that is not the user's."""
    folder, read = Folder(output_paths.plot_folder(results)), set(map(os.path.realpath, job.files))
    names = itertools.chain([f"model{suffix}"], (f"model-{number}{suffix}" for number in itertools.count(2)))
    name = next(
        name for name in names if folder.is_free(name) and os.path.realpath(folder.path / name) not in read
    )
    return str(folder.write(name, data))


def _model_file(job: Job, runtime: RuntimeSpec, results: Path) -> str:
    plan = models.plan(job.cases[0].case)
    if runtime.model or plan.build is None:
        return os.path.relpath(runtime.model or plan.files[0])
    model = plan.build({tensor.name: tensor.values() for tensor in plan.inputs if tensor.constant})
    return _beside_the_results(job, results, ".onnx", model.SerializeToString())


def _forest_file(job: Job, runtime: RuntimeSpec, results: Path, timeout_s: float) -> str | None:
    """Save the forest in treelite's format if the runtime reads that, so that
    its code needs no benchbench.
    """
    if runtime.what not in ("treelite", "tl2cgen"):
        return None
    with (
        contextlib.closing(Workspace()) as workspace,
        contextlib.closing(WorkerFactory(1, [], workspace, timeout_s)) as factory,
    ):
        worker, path = factory.get(runtime), workspace.folder / "forest"
        Workload(models.plan(job.cases[0].case), workspace.folder / "case").load(worker, runtime, threads=1)
        worker.ask(SaveNative(str(path)))
        return _beside_the_results(job, results, ".treelite", path.read_bytes())


def _output(job: Job, options: TuneOptions) -> Path:
    path = output_paths.for_results(options.output, [f"{job.scenarios[0]}-tuned"])
    job.require_unread(path)
    if not options.force:
        store.require_free(path, "Add --force to replace it.")
    writing.check_writable(path)
    return path


def _python(job: Job, runtime: RuntimeSpec, chosen: Estimate, model: str, forest: str | None) -> str:
    head, case = chosen.measurement.head, job.cases[0].case
    shared = dataclasses.replace(runtime, options=sharing.options(runtime.options, runtime.has_known_options))
    if forest:
        snippet = snippets.of_converted_forest(shared, head, forest)
    else:
        snippet = snippets.setup_snippet(shared, head, case.libraries(), list(models.plan(case).outputs))
    return snippets.for_a_server(snippet, model, head.setup.callers)


@takes(TuneOptions)
def tune(options: TuneOptions) -> Tuning:
    """Search the runtimes, their options, threads and callers for what serves the goal best."""
    job = _job(options)
    _output(job, options)
    with lock_for_timing(job, "tuning"):
        path = _output(job, options)  # another run may have taken it while this one waited
        tuner = tuning.Tuner(job, options, path)
        tuned = tuner.run()
    results = Results(path, tuned.finalists)
    log.info("Results: %s", path)
    if options.plots and (folder := results.save_plots(tuned.dropped, options.force)):
        log.info("Plots: %s", folder)
    ranking = ranking_in(results.estimates, results.footer)
    assert ranking
    report = Tuning(
        **vars(ranking),
        others=[*(row for row in results.estimates if not is_sound(row)), *tuned.dropped],
        specs={label: spec_syntax.shareable(runtime) for label, runtime in tuner.by_label.items()},
        setting=phrases.setting(results.estimates, results.footer),
        inputs=inputs.made_up_lines(results.estimates),
        caveats=caveats.of(results.estimates, results.footer),
        python="",
        results=results,
    )
    chosen = report.best or report.nearest
    if chosen is None:
        return report
    runtime = tuner.by_label[chosen.runtime]
    model, forest = _model_file(job, runtime, path), _forest_file(job, runtime, path, options.timeout_s)
    names = os.path.basename(model), forest and os.path.basename(forest)
    for_the_page = without_paths(_python(job, runtime, chosen, *names))
    results.footer.scenarios[chosen.scenario].settings.python = for_the_page
    store.write(results.recording, path)
    return dataclasses.replace(report, python=_python(job, runtime, chosen, model, forest))
