"""Writes recordings to parquet, and reads them back."""

import dataclasses
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..common.axes import AxisValues, Value, label
from . import arrays, migrate
from .cells import flatten, unflatten
from .columns import OF_PROCESS, OF_SAMPLE
from .metadata import FORMAT_VERSION, Metadata
from .process_run import SAMPLE, ProcessRun, worst
from .recording import Recording

_KEY = b"benchbench"
_PROCESS_RUNS_PER_GROUP = 1000  # a row group holds whole process runs


class Unreadable(Exception):
    """A file is not a readable results file.

    The message completes a sentence that starts with the file's name.
    """


def _axis_type(values: list[Value]) -> str:
    kinds = {type(value) for value in values}
    if kinds == {bool}:
        return "bool"
    if all(type(value) in (int, float) and abs(cast(float, value)) < 2**63 for value in values):
        return "int64" if kinds == {int} else "double"
    return "string"


def _with_failures_stamped(process_runs: list[ProcessRun]) -> list[ProcessRun]:
    """Give a failed process's status to the other processes of that runtime and case, so that no reader
    trusts their samples.
    """
    pairs: dict[tuple[str, ...], list[ProcessRun]] = defaultdict(list)
    for process_run in process_runs:
        pairs[process_run.scenario, process_run.case, process_run.machine, process_run.runtime].append(
            process_run
        )
    stamped = []
    for pair in pairs.values():
        outcome = worst(pair)
        for process_run in pair:
            if process_run.status == outcome.status:
                stamped.append(process_run)
            else:
                stamped.append(dataclasses.replace(process_run, status=outcome.status, reason=outcome.reason))
    return stamped


def _table(process_runs: list[ProcessRun], schema: pa.Schema, axis_of: dict[str, str]) -> pa.Table:
    """Build a table with a row for each sample. `axis_of` maps a column's name to the axis that it holds."""
    blocks = [
        process_run.samples if len(process_run.samples) else np.zeros(1, SAMPLE)
        for process_run in process_runs
    ]
    owners = np.repeat(np.arange(len(process_runs)), [len(block) for block in blocks])
    samples = np.concatenate(blocks)
    has_sample = np.array([len(process_run.samples) > 0 for process_run in process_runs])[owners]
    rows = [
        flatten(process_run) | {column: process_run.axes.get(axis) for column, axis in axis_of.items()}
        for process_run in process_runs
    ]
    columns = []
    for column in schema:
        if column.name in OF_SAMPLE:
            columns.append(arrays.from_numbers(samples[column.name], has_sample))
            continue
        cells = [row[column.name] for row in rows]
        if column.type == pa.string():
            cells = [None if cell is None else label(cell) for cell in cells]
        columns.append(arrays.take(arrays.from_cells(cells, column.type), owners))
    return pa.table(columns, schema=schema)


def write(recording: Recording, file: IO[bytes]) -> None:
    """Write a recording in today's format, whichever format it was read from."""
    fixed = OF_SAMPLE | {name: column.type for name, column in OF_PROCESS.items()}
    axes: AxisValues = defaultdict(list)
    for scenario in recording.metadata.scenarios.values():
        for name, values in scenario.axes.items():
            axes[name] += values
    axis_of = {f"axis_{name}" if name in fixed else name: name for name in axes}
    types = dict.fromkeys(("scenario", "case", "runtime"), "string")
    types |= {column: _axis_type(axes[axis]) for column, axis in axis_of.items()} | fixed
    schema = pa.schema(
        [(name, pa.type_for_alias(alias)) for name, alias in types.items()],
        {_KEY: recording.metadata.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json()},
    )
    process_runs = _with_failures_stamped(recording.process_runs)
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
        for at in range(0, len(process_runs), _PROCESS_RUNS_PER_GROUP):
            table = _table(process_runs[at : at + _PROCESS_RUNS_PER_GROUP], schema, axis_of)
            writer.write_table(table, row_group_size=len(table))


def _process_run_numbers(table: pa.Table) -> np.ndarray:
    """Number each row by its process run. The number is the index of that run's first row."""
    codes = np.zeros(len(table), np.int64)
    for name in ("scenario", "case", "machine", "runtime", "pass"):
        indices = arrays.to_numpy(table[name].combine_chunks().dictionary_encode().indices)
        _, firsts, inverse = np.unique(codes * len(table) + indices, return_index=True, return_inverse=True)
        codes = firsts[inverse]
    return codes


def _process_runs(table: pa.Table, of_process: list[str]) -> Iterator[ProcessRun]:
    if not len(table):
        return
    numbers = _process_run_numbers(table)
    if (np.diff(numbers) < 0).any():  # another program has sorted the rows
        order = np.argsort(numbers, kind="stable")
        table, numbers = arrays.take(table, order), numbers[order]
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    has_sample = arrays.presence(table["seconds"].combine_chunks())
    samples = np.zeros(has_sample.sum(), SAMPLE)
    for name in OF_SAMPLE:
        samples[name] = arrays.to_numpy(table[name].combine_chunks())
    samples_before = np.cumsum(has_sample) - has_sample
    heads = arrays.take(table.select(of_process), firsts).to_pylist()
    for cells, block in zip(heads, np.split(samples, samples_before[firsts[1:]]), strict=True):
        shared = {name: sys.intern(cell) if isinstance(cell, str) else cell for name, cell in cells.items()}
        yield unflatten(shared, block)


def _in_order(parts: list[ProcessRun]) -> list[ProcessRun]:
    """Join the parts of each process run, and sort runs by pass and samples by round.

    A file's rows may be in any order.
    """
    process_runs: dict[tuple[str, str, str, str, int], ProcessRun] = {}
    for part in parts:
        whole = process_runs.setdefault(part.key, part)
        if whole is not part:
            whole.samples = np.concatenate([whole.samples, part.samples])
    passes: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for key, process_run in process_runs.items():
        process_run.samples = process_run.samples[np.argsort(process_run.samples["round"], kind="stable")]
        passes[key[:4]].append(process_run.pass_)
    is_in_order = all(numbers == sorted(numbers) for numbers in passes.values())
    return (
        list(process_runs.values())
        if is_in_order
        else sorted(process_runs.values(), key=lambda process_run: process_run.pass_)
    )


def _metadata_in(file: pq.ParquetFile) -> Metadata:
    stored = file.metadata.metadata
    if stored is None or _KEY not in stored:
        if {"scenario", "case", "runtime"} <= set(file.schema_arrow.names):
            raise Unreadable(
                "has benchbench's columns but not its metadata, which pandas drops when it saves a file. "
                "Give the file from 'run'; --select narrows a comparison."
            )
        raise Unreadable("is a parquet file, but not one that benchbench wrote. Give the file from 'run'.")
    fields = json.loads(stored[_KEY])
    if fields["format_version"] > FORMAT_VERSION:
        raise Unreadable(
            f"has results format {fields['format_version']}, and this benchbench reads up to "
            f"{FORMAT_VERSION}. Upgrade benchbench."
        )
    return migrate.metadata(Metadata.model_validate(fields))


def validate(recording: Recording) -> None:
    """Raise ValueError unless the rows and the metadata belong together."""
    for process_run in recording.process_runs:
        scenario = recording.metadata.scenarios[process_run.scenario]
        label = process_run.serves or process_run.runtime
        known = label in scenario.runtimes and process_run.machine in recording.metadata.machines
        if not (known and process_run.axes.keys() <= scenario.axes.keys()):
            raise ValueError("its rows do not match its metadata")
        times = np.array([process_run.samples[name] for name in OF_SAMPLE if name != "round"])
        if not (np.isfinite(times).all() and (times > 0).all()):
            raise ValueError("it holds times that are not positive")


def read(source: IO[bytes], rows: bool = True) -> Recording:
    file = pq.ParquetFile(source, page_checksum_verification=True)
    recording = Recording(_metadata_in(file))
    if not rows:
        return recording
    of_process, of_sample = (
        migrate.process_columns(recording.metadata.format_version),
        list(OF_SAMPLE),
    )
    if missing := [name for name in (*of_process, *of_sample) if name not in file.schema_arrow.names]:
        raise Unreadable(f"lacks the column '{missing[0]}'. Give the file as 'run' wrote it.")
    for group in range(file.num_row_groups):
        table = file.read_row_group(group, [*of_process, *of_sample], use_threads=False)
        recording.process_runs += _process_runs(table, of_process)
    recording.process_runs = _in_order(recording.process_runs)
    return recording
