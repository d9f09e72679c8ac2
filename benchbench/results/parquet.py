"""Recordings to and from parquet."""

import dataclasses
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..axes import AxisValues, Value, label
from . import arrays, migrate
from .columns import OF_SAMPLE, OF_VISIT
from .records import FORMAT_VERSION, SAMPLE, Footer, Recording, Visit, worst

_KEY = b"benchbench"
_VISITS_PER_GROUP = 1000  # a row group holds whole visits


class Unreadable(Exception):
    """The message completes a sentence that starts with the file's name."""


def _axis_type(values: list[Value]) -> str:
    kinds = {type(value) for value in values}
    if kinds == {bool}:
        return "bool"
    if all(type(value) in (int, float) and abs(cast(float, value)) < 2**63 for value in values):
        return "int64" if kinds == {int} else "double"
    return "string"


def _with_failures_stamped(visits: list[Visit]) -> list[Visit]:
    """A failure in one process is stamped on the earlier samples too, so that no reader trusts them."""
    pairs: dict[tuple[str, ...], list[Visit]] = defaultdict(list)
    for visit in visits:
        pairs[visit.scenario, visit.case, visit.machine, visit.runtime].append(visit)
    stamped = []
    for pair in pairs.values():
        outcome = worst(pair)
        for visit in pair:
            if visit.status == outcome.status:
                stamped.append(visit)
            else:
                stamped.append(dataclasses.replace(visit, status=outcome.status, reason=outcome.reason))
    return stamped


def _table(visits: list[Visit], schema: pa.Schema, axis_of: dict[str, str]) -> pa.Table:
    """`axis_of` gives the axis that a column holds."""
    blocks = [visit.samples if len(visit.samples) else np.zeros(1, SAMPLE) for visit in visits]
    owners = np.repeat(np.arange(len(visits)), [len(block) for block in blocks])
    samples = np.concatenate(blocks)
    has_sample = np.array([len(visit.samples) > 0 for visit in visits])[owners]
    rows = [
        visit.cells() | {column: visit.axes.get(axis) for column, axis in axis_of.items()} for visit in visits
    ]
    columns = []
    for column in schema:
        if column.name in OF_SAMPLE:
            columns.append(arrays.of_numbers(samples[column.name], has_sample))
            continue
        cells = [row[column.name] for row in rows]
        if column.type == pa.string():
            cells = [None if cell is None else label(cell) for cell in cells]
        columns.append(arrays.take(arrays.of_cells(cells, column.type), owners))
    return pa.table(columns, schema=schema)


def write(recording: Recording, file: IO[bytes]) -> None:
    """In today's format, whichever it was read from."""
    fixed = OF_SAMPLE | OF_VISIT
    axes: AxisValues = defaultdict(list)
    for scenario in recording.footer.scenarios.values():
        for name, values in scenario.axes.items():
            axes[name] += values
    axis_of = {f"axis_{name}" if name in fixed else name: name for name in axes}
    types = dict.fromkeys(("scenario", "case", "runtime"), "string")
    types |= {column: _axis_type(axes[axis]) for column, axis in axis_of.items()} | fixed
    schema = pa.schema(
        [(name, pa.type_for_alias(alias)) for name, alias in types.items()],
        {_KEY: recording.footer.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json()},
    )
    visits = _with_failures_stamped(recording.visits)
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
        for at in range(0, len(visits), _VISITS_PER_GROUP):
            table = _table(visits[at : at + _VISITS_PER_GROUP], schema, axis_of)
            writer.write_table(table, row_group_size=len(table))


def _visit_numbers(table: pa.Table) -> np.ndarray:
    """For each row, the place of its visit's first row."""
    codes = np.zeros(len(table), np.int64)
    for name in ("scenario", "case", "machine", "runtime", "pass"):
        own = arrays.to_numpy(table[name].combine_chunks().dictionary_encode().indices)
        _, firsts, inverse = np.unique(codes * len(table) + own, return_index=True, return_inverse=True)
        codes = firsts[inverse]
    return codes


def _visits(table: pa.Table, of_visit: list[str]) -> Iterator[Visit]:
    if not len(table):
        return
    numbers = _visit_numbers(table)
    if (np.diff(numbers) < 0).any():  # another program has sorted the rows
        order = np.argsort(numbers, kind="stable")
        table, numbers = arrays.take(table, order), numbers[order]
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    has_sample = arrays.presence(table["seconds"].combine_chunks())
    samples = np.zeros(has_sample.sum(), SAMPLE)
    for name in OF_SAMPLE:
        samples[name] = arrays.to_numpy(table[name].combine_chunks())
    samples_before = np.cumsum(has_sample) - has_sample
    heads = arrays.take(table.select(of_visit), firsts).to_pylist()
    for cells, block in zip(heads, np.split(samples, samples_before[firsts[1:]]), strict=True):
        shared = {name: sys.intern(cell) if isinstance(cell, str) else cell for name, cell in cells.items()}
        yield Visit.from_cells(shared, block)


def _in_order(parts: list[Visit]) -> list[Visit]:
    """Whole visits, by their passes, with their samples by their rounds. The order of rows means nothing."""
    visits: dict[tuple[str, str, str, str, int], Visit] = {}
    for part in parts:
        whole = visits.setdefault(part.key, part)
        if whole is not part:
            whole.samples = np.concatenate([whole.samples, part.samples])
    passes: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for key, visit in visits.items():
        visit.samples = visit.samples[np.argsort(visit.samples["round"], kind="stable")]
        passes[key[:4]].append(visit.pass_)
    is_in_order = all(own == sorted(own) for own in passes.values())
    return list(visits.values()) if is_in_order else sorted(visits.values(), key=lambda visit: visit.pass_)


def footer(file: pq.ParquetFile) -> Footer:
    metadata = file.metadata.metadata
    if metadata is None or _KEY not in metadata:
        if {"scenario", "case", "runtime"} <= set(file.schema_arrow.names):
            raise Unreadable(
                "has benchbench's columns but not its metadata, which pandas drops when it saves a file. "
                "Give the file from 'run'; --select narrows a comparison."
            )
        raise Unreadable("is a parquet file, but not one that benchbench wrote. Give the file from 'run'.")
    fields = json.loads(metadata[_KEY])
    if fields["format_version"] > FORMAT_VERSION:
        raise Unreadable(
            f"has results format {fields['format_version']}, and this benchbench reads up to "
            f"{FORMAT_VERSION}. Upgrade benchbench."
        )
    return migrate.footer(Footer.model_validate(fields))


def validate(recording: Recording) -> None:
    """Raises ValueError unless the rows and the footer belong together."""
    for visit in recording.visits:
        scenario = recording.footer.scenarios[visit.scenario]
        label = visit.serves if visit.serves else visit.runtime
        known = label in scenario.runtimes and visit.machine in recording.footer.machines
        if not (known and visit.axes.keys() <= scenario.axes.keys()):
            raise ValueError("its rows do not match its footer")
        times = np.array([visit.samples[name] for name in OF_SAMPLE if name != "round"])
        if not (np.isfinite(times).all() and (times > 0).all()):
            raise ValueError("it holds times that are not positive")


def read(source: IO[bytes], rows: bool = True) -> Recording:
    file = pq.ParquetFile(source, page_checksum_verification=True)
    recording = Recording(footer(file))
    if not rows:
        return recording
    of_visit, of_sample = migrate.visit_columns(recording.footer.format_version), list(OF_SAMPLE)
    if missing := [name for name in (*of_visit, *of_sample) if name not in file.schema_arrow.names]:
        raise Unreadable(f"lacks the column '{missing[0]}'. Give the file as 'run' wrote it.")
    for group in range(file.num_row_groups):
        table = file.read_row_group(group, [*of_visit, *of_sample], use_threads=False)
        recording.visits += _visits(table, of_visit)
    recording.visits = _in_order(recording.visits)
    return recording
