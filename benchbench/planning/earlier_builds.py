"""From a build that a results file names to a contender that runs it.

A results file is only data. What it names is run only if this user's cache holds it, or if it is a
published release of a built-in runtime.
"""

import dataclasses
import os
import re

from ..results.records import Footer, Visit
from ..runtimes.builds import store
from ..runtimes.contender import Contender
from ..runtimes.spec import KEPT_NAME
from ..worker.adapters import BUILT_IN

# With no interpreter, and no option whose value could be a path.
_PLAIN_SPEC = re.compile(r"(?:[^=,]*=)?([A-Za-z-]+)(?:==(\d[\w.]*))?((?:,[a-z]+=\w+)*)")
_NOT_FROM_A_FILE = {"model", "package", "provider"}


def _named_release(label: str, spec: str, releases: dict[str, str]) -> Contender | None:
    match = _PLAIN_SPEC.fullmatch(spec)
    if not match or match[1].lower() not in BUILT_IN:
        return None
    what, options = match[1].lower(), dict(item.split("=") for item in match[3].split(",")[1:])
    package = BUILT_IN[what].package
    version = releases.get(package, match[2])
    if version is None or not re.fullmatch(r"\d[\w.]{0,60}", version) or options.keys() & _NOT_FROM_A_FILE:
        return None
    return Contender(label, what, spec, version, package, options=options)


def contender_for(visit: Visit, footer: Footer, label: str) -> Contender:
    """It fails to start, with the reason, if the build of that visit cannot be had."""
    spec = footer.scenarios[visit.scenario].runtimes[visit.runtime]
    name = re.search(f"kept:({KEPT_NAME})$", spec)
    key = store.key_of_name(name[1]) if name else store.key_of(str(visit.build_hash), spec)
    kept = store.find(key)
    if kept is None:
        releases = footer.machines[visit.machine].code_of(visit.scenario, visit.runtime).releases
        if release := _named_release(label, spec, releases):
            return release
    as_run = kept.contender if kept else Contender(label, "", spec)
    if as_run.model and not os.path.isfile(as_run.model):  # restoring it will say so
        as_run = dataclasses.replace(as_run, model=None)
    return dataclasses.replace(as_run, label=label, required=False, kept=key, build=visit.build_hash)
