"""Finds a runtime that runs a build which a results file names.

A results file is only data. What it names is run only if this user's cache holds it, or if it is a published
release of a built-in runtime.
"""

import dataclasses
import os
import re

from ..results.metadata import Metadata
from ..results.process_run import ProcessRun
from ..runtimes.builds import store
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.spec_syntax import KEPT_NAME
from ..worker.adapters import BUILT_IN

# With no interpreter, and no option whose value could be a path.
_PLAIN_SPEC = re.compile(r"(?:[^=,]*=)?([A-Za-z-]+)(?:==(\d[\w.]*))?((?:,[a-z]+=\w+)*)")
_NOT_FROM_A_FILE = {"model", "package", "provider"}


def _named_release(label: str, spec: str, releases: dict[str, str]) -> RuntimeSpec | None:
    match = _PLAIN_SPEC.fullmatch(spec)
    if not match or match[1].lower() not in BUILT_IN:
        return None
    what, options = match[1].lower(), dict(item.split("=") for item in match[3].split(",")[1:])
    package = BUILT_IN[what].package
    version = releases.get(package, match[2])
    if version is None or not re.fullmatch(r"\d[\w.]{0,60}", version) or options.keys() & _NOT_FROM_A_FILE:
        return None
    return RuntimeSpec(label, what, spec, version, package, options=options)


def runtime_for(process_run: ProcessRun, metadata: Metadata, label: str) -> RuntimeSpec:
    """Return a runtime with the build of a process run.

    If that cannot be had, the runtime fails to start, with the reason.
    """
    spec = metadata.scenarios[process_run.scenario].runtimes[process_run.runtime]
    name = re.search(f"kept:({KEPT_NAME})$", spec)
    key = store.key_of_name(name[1]) if name else store.key_of(str(process_run.setup.build), spec)
    kept = store.find(key)
    if kept is None:
        releases = (
            metadata.machines[process_run.machine].code_of(process_run.scenario, process_run.runtime).releases
        )
        if release := _named_release(label, spec, releases):
            return release
    as_run = kept.runtime if kept else RuntimeSpec(label, "", spec)
    if as_run.model and not os.path.isfile(as_run.model):  # restoring it will say so
        as_run = dataclasses.replace(as_run, model=None)
    return dataclasses.replace(as_run, label=label, required=False, kept=key, build=process_run.setup.build)
