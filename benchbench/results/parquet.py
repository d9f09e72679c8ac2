"""Recordings to and from parquet."""

import dataclasses
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..axes import label
from .columns import OF_SAMPLE, OF_VISIT, STATUSES
from .records import FORMAT_VERSION, Footer, Recording, Visit, worst

_KEY = b"benchbench"
_VISITS_A_GROUP = 1000  # a row group holds whole visits


class Unreadable(Exception):
    """The message completes a sentence that starts with the file's name."""


def _axis_type(values: list[Any]) -> str:
    kinds = {type(value) for value in values}
    if kinds <= {int, float} and all(abs(value) < 2**63 for value in values):
        return "int64" if kinds == {int} else "double"
    return "bool" if kinds == {bool} else "string"


def _settled(visits: list[Visit]) -> list[Visit]:
    """A failure in one process is stamped on the earlier samples too, so that no reader trusts them."""
    pairs: dict[tuple[str, ...], list[Visit]] = defaultdict(list)
    for visit in visits:
        pairs[visit.scenario, visit.case, visit.machine, visit.runtime].append(visit)
    settled = []
    for pair in pairs.values():
        last = worst(pair)
        stamp: dict[str, Any] = {"status": last.status, "reason": last.reason}
        settled += [v if v.status == last.status else dataclasses.replace(v, **stamp) for v in pair]
    return settled


def _table(visits: list[Visit], schema: pa.Schema) -> pa.Table:
    none = np.full((1, len(OF_SAMPLE)), np.nan)
    blocks = [visit.samples if len(visit.samples) else none for visit in visits]
    owner = pa.array(np.repeat(np.arange(len(visits)), [len(block) for block in blocks]))
    samples = dict(zip(OF_SAMPLE, np.concatenate(blocks).T, strict=True))
    rows = [visit.axes | visit.cells() for visit in visits]
    columns = []
    for column in schema:
        if column.name in samples:
            columns.append(pa.array(samples[column.name], from_pandas=True).cast(column.type))
            continue
        values = [row.get(column.name) for row in rows]
        if column.type in (pa.string(), pa.float64()):
            convert = label if column.type == pa.string() else float
            values = [None if value is None else convert(value) for value in values]
        columns.append(pa.array(values, column.type).take(owner))
    return pa.table(columns, schema=schema)


def write(recording: Recording, file: IO[bytes]) -> None:
    axes: dict[str, list[Any]] = defaultdict(list)
    for scenario in recording.footer.scenarios.values():
        for name, values in scenario.axes.items():
            axes[name] += values
    types = dict.fromkeys(("scenario", "case", "runtime"), "string")
    types |= {name: _axis_type(values) for name, values in axes.items()} | OF_SAMPLE | OF_VISIT
    schema = pa.schema(
        [(name, pa.type_for_alias(alias)) for name, alias in types.items()],
        {_KEY: recording.footer.model_dump_json()},
    )
    visits = _settled(recording.visits)
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
        for at in range(0, len(visits), _VISITS_A_GROUP):
            table = _table(visits[at : at + _VISITS_A_GROUP], schema)
            writer.write_table(table, row_group_size=len(table))


def _visits(table: pa.Table) -> Iterator[Visit]:
    if not len(table):
        return
    starts = np.zeros(len(table), bool)
    starts[0] = True
    for name in ("scenario", "case", "machine", "runtime", "pass"):
        codes = table[name].combine_chunks().dictionary_encode().indices.to_numpy()
        starts[1:] |= codes[1:] != codes[:-1]
    firsts = np.flatnonzero(starts)
    samples = np.column_stack([table[name].to_numpy().astype(float) for name in OF_SAMPLE])
    heads = table.select(list(OF_VISIT)).take(firsts).to_pylist()
    for cells, block in zip(heads, np.split(samples, firsts[1:]), strict=True):
        shared = {name: sys.intern(cell) if isinstance(cell, str) else cell for name, cell in cells.items()}
        yield Visit.from_cells(shared, block[~np.isnan(block[:, 1])])


def footer(file: pq.ParquetFile) -> Footer:
    text = (file.metadata.metadata or {}).get(_KEY)
    if text is None:
        raise Unreadable("is a parquet file, but not one that benchbench wrote. Give the file from 'run'.")
    fields = json.loads(text)
    if fields["format_version"] > FORMAT_VERSION:
        raise Unreadable(
            f"has results format {fields['format_version']}, and this benchbench reads up to "
            f"{FORMAT_VERSION}. Upgrade benchbench."
        )
    return Footer.model_validate(fields)


def validate(recording: Recording) -> None:
    """Raises ValueError unless the rows and the footer belong together."""
    for visit in recording.visits:
        scenario = recording.footer.scenarios[visit.scenario]
        known = visit.runtime in scenario.runtimes and visit.machine in recording.footer.machines
        if not (known and visit.status in STATUSES and visit.axes.keys() <= scenario.axes.keys()):
            raise ValueError("its rows do not match its footer")
        if not (np.isfinite(visit.samples).all() and (visit.samples[:, 1:] > 0).all()):
            raise ValueError("it holds times that are not positive")


def read(source: IO[bytes], rows: bool = True) -> Recording:
    file = pq.ParquetFile(source, page_checksum_verification=True)
    recording = Recording(footer(file))
    for group in range(file.num_row_groups if rows else 0):
        recording.visits += _visits(file.read_row_group(group, [*OF_VISIT, *OF_SAMPLE], use_threads=False))
    return recording
