"""Keeps the builds that a run measures, so that a later run can race them."""

import contextlib
import dataclasses
import logging

from ..runtime_spec import RuntimeSpec
from ..workload import Workload
from . import store
from .reading import LoadedBuild

log = logging.getLogger("benchbench")


class Keeper:
    """Copies the builds of one run into the cache. It warns once if the cache cannot take them."""

    def __init__(self) -> None:
        store.limit_bytes()  # a bad limit is refused before anything is timed
        self._tried: set[str] = set()  # keys
        self._has_warned = False

    def keep(self, runtime: RuntimeSpec, code: LoadedBuild, workload: Workload) -> None:
        if (
            code.build is None
            or runtime.kept
            or (runtime.checkout and runtime.checkout.is_of_a_commit)
            or store.key_of(code.build, runtime.spec) in self._tried
        ):
            return
        as_run = dataclasses.replace(runtime, custom_ops=tuple(workload.custom_ops(runtime)), checkout=None)
        build = store.with_files(as_run, code.files)
        self._tried.add(build.key)
        try:
            store.keep(dataclasses.replace(build, scenario_folder=str(workload.plan.case.folder)))
        except store.CannotKeep as error:
            if not self._has_warned:
                message = "The build of %s was not kept, so --against cannot race it: %s."
                log.warning(message, runtime.label, error)
            self._has_warned = True

    def close(self) -> None:
        if self._tried:
            with contextlib.suppress(OSError):
                store.trim()
