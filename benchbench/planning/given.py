"""Applies the inputs that the command line gives, in place of those of a scenario."""

import dataclasses
import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

from .. import models
from ..common.errors import BenchbenchError, suggest
from ..common.text import listing
from ..models import columns, files
from ..options.inputs import Table, parse_inputs
from ..options.settings import SweepOptions
from ..scenario.cases import Case
from ..scenario.scenario import validate
from ..scenario.schema import SOURCES, Input

log = logging.getLogger("benchbench")


def _names_in(path: Path) -> list[str]:
    if not path.is_file():
        raise BenchbenchError(f"--inputs: there is no file '{path}'. Correct the path.")
    if path.suffix.lower() not in (".npz", *columns.SUFFIXES):
        raise BenchbenchError(
            f"--inputs: '{path.name}' is not a .npz, .csv or .parquet file. "
            "Save it as one, or give one tensor with --input NAME=FILE."
        )
    try:
        with files.readable(path):
            return files.names_in_archive(path) if path.suffix.lower() == ".npz" else columns.names(path)
    except files.Unreadable as error:
        raise BenchbenchError(f"--inputs: '{path.name}' {error}") from None


@dataclass
class Given:
    tables: dict[str, Table]  # from --input
    file: Path | None  # from --inputs
    names_in_file: list[str]
    _known: dict[str, None] = field(default_factory=dict)  # the inputs of the models so far
    _used: set[str] = field(default_factory=set)  # of the names in the file
    _without_golden: dict[str, None] = field(default_factory=dict)  # scenarios

    @classmethod
    def from_options(cls, options: SweepOptions) -> "Given":
        if options.inputs is None:
            return cls(parse_inputs(options.input), None, [])
        path = Path(os.path.abspath(os.path.expanduser(options.inputs)))
        return cls(parse_inputs(options.input), path, _names_in(path))

    def _from_file(self, names: list[str]) -> list[str]:
        """Name the inputs that the file of `--inputs` gives.

        A table may also be the one matrix that is still missing.
        """
        is_table = self.file is not None and self.file.suffix.lower() in columns.SUFFIXES
        found = {
            name: columns.matching(name, self.names_in_file) if is_table else {name} & {*self.names_in_file}
            for name in names
        }
        left = [name for name in names if name not in self.tables]
        if is_table and len(left) == 1 and not any(found.values()):
            found[left[0]] = self.names_in_file
        self._used.update(*found.values())
        return [name for name in names if found[name]]

    def apply(self, case: Case) -> Case:
        """Put the given inputs into a case.

        Its golden files are then dropped, since they hold only for its own inputs.
        """
        if not self.tables and self.file is None:
            return case
        names, recipe = models.input_names(case), case.recipe
        self._known |= dict.fromkeys(names)
        given = {name: ({"file": str(self.file)}, "--inputs") for name in self._from_file(names)}
        given |= {name: (self.tables[name], f"--input {name}") for name in names if name in self.tables}
        if not given:
            return case
        inputs = dict(recipe.inputs)
        for name, (table, flag) in given.items():
            kept = inputs.get(name, Input()).model_dump(exclude_unset=True, exclude={*SOURCES, "omit"})
            inputs[name] = validate(Input, kept | table, flag)
        if recipe.check.expected:
            self._without_golden[case.source] = None
        check = recipe.check.model_copy(update={"expected": {}})
        return dataclasses.replace(
            case,
            recipe=recipe.model_copy(update={"inputs": inputs, "check": check}),
            flags={f"inputs.{name}": flag for name, (_, flag) in given.items()},
        )

    def warnings(self, cases: list[list[Case]]) -> list[str]:
        """Warn of each table that could be read in another way, and of rows of
        `--inputs` that are not fed.
        """
        found: dict[str, None] = {}
        rows: list[tuple[int, int]] = []  # for each case and input of that file: those fed, and all
        for case in (case for of_scenario in cases for case in of_scenario):
            tables = {table.file for table in case.recipe.inputs.values() if table.file}
            for path in (case.path(name) for name in tables if name.lower().endswith(columns.SUFFIXES)):
                found |= dict.fromkeys(columns.warnings(path))
            if self.file and str(self.file) in tables:
                from_the_file = [
                    tensor
                    for tensor in models.plan(case).inputs
                    if tensor.file_rows and tensor.spec.file == str(self.file)
                ]
                rows += [(tensor.shape[0] * tensor.rotation, tensor.file_rows) for tensor in from_the_file]
        if self.file and rows and max(rows)[0] < max(rows)[1]:
            fed, held = max(rows)
            found[
                f"--inputs: only the first {fed:,} of the {held:,} rows are fed, as the batch is smaller."
            ] = None
        return list(found)

    def require_used(self, source: str) -> None:
        """Refuse a given input that no model takes, and log what is passed over.

        Call it once `apply` has seen every case.
        """
        if unknown := [name for name in self.tables if name not in self._known]:
            raise BenchbenchError(
                f"--input: {source} has no input '{unknown[0]}'. {suggest(unknown[0], self._known)}"
            )
        if self.file and not self._used:
            raise BenchbenchError(
                f"--inputs: '{self.file.name}' has {listing(self.names_in_file)}, and {source} takes "
                f"{listing(self._known)}. Give them the inputs' names, in the first line of a CSV file."
            )
        if self.file and (unused := [name for name in self.names_in_file if name not in self._used]):
            log.warning("--inputs: not fed, since the model has no such input: %s.", listing(unused))
        for source in self._without_golden:
            log.warning("The golden files of %s are not used, since its inputs were replaced.", source)
