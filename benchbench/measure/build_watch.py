"""Makes sure that all the samples of a runtime are of one build."""

import os
from collections import defaultdict

from ..common import sharing
from ..common.errors import BuildChanged
from ..results.metadata import CodeRecord
from ..results.process_run import ProcessRun
from ..runtimes.builds.build import CodeFile, build_id, short_hash
from ..runtimes.builds.reading import LoadedBuild
from ..runtimes.runtime_spec import RuntimeSpec


def _key(file: CodeFile) -> str:
    """Return a key that tells a file from others of its name, and gives no path away."""
    return f"{file.name}/{short_hash([os.path.dirname(file.path)])[:6]}"


def code_record(runtime: RuntimeSpec, files: list[CodeFile]) -> CodeRecord:
    """Record a runtime's options and code.

    A kept build's files are left out, since their folder changes and they are verified anyway.
    """
    return CodeRecord(
        options=sharing.options(runtime.options, runtime.has_known_options),
        releases={file.release.package: file.release.version for file in files if file.release},
        files={_key(file): file.shared_hash for file in files if not file.release and not runtime.kept},
    )


class BuildWatch:
    """Watches the code that each runtime loads.

    A library that it compiles while loading is called *generated*, and may differ in each case and have
    another path each time.
    """

    def __init__(self) -> None:
        self._generated: dict[tuple[str, str], set[str]] = defaultdict(set)  # paths, by scenario and label
        self._first: dict[tuple[str, ...], str | None] = {}  # hashes, as a case's first process found them

    def admit(
        self,
        runtime: RuntimeSpec,
        process_run: ProcessRun,
        code: LoadedBuild,
        earlier: list[ProcessRun],
        known: CodeRecord,
    ) -> None:
        """Add a process run's code to what is `known` of its runtime.

        Raises BuildChanged if the two disagree.
        """
        generated = self._generated[process_run.scenario, process_run.runtime]
        # A release's file looks fresh whenever an installer links it into another environment.
        fresh = [file for file in code.files if file.path in code.fresh and not file.release]
        generated |= {file.path for file in fresh if _key(file) not in known.files}
        lasting = [file for file in code.files if file.path not in generated]
        record = code_record(runtime, lasting)
        if changed := known.conflicts(record):
            raise BuildChanged(process_run.runtime, changed)
        known.add(record)

        case = process_run.scenario, process_run.case, process_run.runtime
        if earlier and case not in self._first and earlier[0].setup.build != code.build:  # a resumed run
            raise BuildChanged(process_run.runtime, [])
        hashes: dict[tuple[str, ...], str | None] = {case: build_id(lasting) if code.is_known else None}
        hashes |= {(*case, file.path): file.sha256 for file in code.files if file.path in generated}
        if any(self._first.setdefault(key, digest) != digest for key, digest in hashes.items()):
            raise BuildChanged(process_run.runtime, [])
