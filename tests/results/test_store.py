import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import synthetic
from hypothesis import given
from hypothesis import strategies as st
from support import ABS, DATA, run, saved
from synthetic import calm

import benchbench
from benchbench import BenchbenchError
from benchbench.common.axes import canonical
from benchbench.results import store
from benchbench.results.cells import flatten
from benchbench.results.metadata import FORMAT_VERSION
from benchbench.results.recording import Recording

WORDS = st.text("abcxyz_", min_size=1, max_size=5)
AXIS_VALUES = st.one_of(
    st.integers(-(2**63), 2**64 - 1),
    st.floats(),
    st.text(max_size=5),
    st.booleans(),
    st.lists(st.integers(0, 9)),
).map(canonical)


def newer(path):
    table = pq.read_table(path)
    metadata = json.loads(table.schema.metadata[b"benchbench"]) | {"format_version": FORMAT_VERSION + 1}
    pq.write_table(table.replace_schema_metadata({"benchbench": json.dumps(metadata)}), path)


def scribble(path):
    data = bytearray(path.read_bytes())
    at = pq.ParquetFile(path).metadata.row_group(0).column(5).data_page_offset
    data[at - 20 : at - 12] = bytes(8)
    path.write_bytes(data)


@pytest.mark.slow
@given(
    st.lists(
        st.dictionaries(WORDS, AXIS_VALUES, max_size=3), min_size=1, max_size=3, unique_by=synthetic.case_name
    ),
    st.dictionaries(st.text(min_size=1), st.floats(1e-9, 100) | st.just("error"), min_size=1, max_size=3),
)
def test_results_come_back_as_they_were_written(points, truths):
    written = synthetic.calm(truths, points, passes=2, rounds=2, path="r.parquet").recording
    read = store.read(Path("r.parquet"))
    assert read.metadata == written.metadata
    ours, theirs = (
        sorted(r.process_runs, key=lambda v: (v.case, v.runtime, v.pass_)) for r in (written, read)
    )
    assert [flatten(process_run) for process_run in theirs] == [flatten(process_run) for process_run in ours]
    assert all(np.array_equal(a.samples, b.samples) for a, b in zip(ours, theirs, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_format_opens_whole(version):
    path = DATA / f"format-{version}.parquet"
    results, raw = benchbench.load(path), pd.read_parquet(path)
    pd.testing.assert_frame_equal(results.samples()[raw.columns], raw)
    assert results.footer.scenarios["abs"].text.startswith("description")
    assert {e.status for e in results.estimates} == {"ok", "unsupported", "unavailable"}
    assert "Cast, Abs, Cast" in results.render()
    slower = benchbench.load(path)
    for process_run in slower.recording.process_runs:
        process_run.samples["seconds"] *= 100
    ratios = [change.ratio for change in benchbench.compare(path, slower).changes if change.ratio]
    assert ratios == pytest.approx([100] * sum(e.median_s is not None for e in results.estimates))
    assert benchbench.report(path, "out").page.exists()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), "truncated or damaged"),
        (scribble, "truncated or damaged"),
        (lambda path: path.write_text("a,b\n1,2"), "not a results file"),
        (lambda path: pd.DataFrame({"a": [1]}).to_parquet(path), "not one that benchbench wrote"),
        (newer, "Upgrade benchbench"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(spoil, words):
    spoil(calm({"a": 1e-5}, path="r.parquet").path)
    with pytest.raises(BenchbenchError, match=rf"^r\.parquet .*{words}"):
        benchbench.load("r.parquet")


def test_a_journal_cut_at_any_byte_gives_whole_process_runs():
    source, path = calm({"a": 1e-5, "b": 1e-5}, passes=1, rounds=2).recording, Path("r.parquet")
    writer = store.Writer(Recording(source.metadata), path)
    writer.add(source.process_runs[:2])
    writer.add(source.process_runs[2:])
    journal, counts = Path("r.parquet.journal"), []
    whole = journal.read_bytes()
    for length in [*range(0, len(whole), 37), len(whole)]:
        journal.write_bytes(whole[:length])
        counts.append(len(store.read(path).process_runs))
    assert counts == sorted(counts) and set(counts) == {0, 2, 4}

    writer.close(is_complete=True)
    journal.write_bytes(whole)  # as if the run died between the fold and the journal's removal
    assert len(store.read(path).process_runs) == 4


def test_a_journal_with_fields_that_are_gone_opens():
    source, path = calm({"a": 1e-5}, passes=1, rounds=2).recording, Path("r.parquet")
    store.Writer(Recording(source.metadata), path).add(source.process_runs)
    journal = Path("r.parquet.journal")
    name, line = journal.read_text().splitlines()
    entry = json.loads(line)
    entry["visits"] = [
        (own | {"woken_s": 1}, [[*row, 2e-7] for row in rows]) for own, rows in entry["visits"]
    ]
    journal.write_text(f"{name}\n{json.dumps(entry)}\n")
    assert np.array_equal(store.read(path).process_runs[0].samples, source.process_runs[0].samples)


def test_a_late_failure_marks_the_earlier_samples():
    recording = calm({"a": 1e-5}).recording
    recording.process_runs[-1].status = "mismatch"
    store.write(recording, Path("r.parquet"))
    assert set(pd.read_parquet("r.parquet").query("size == 2").status) == {"mismatch"}
    assert benchbench.load("r.parquet").estimates[1].median_s is None


@pytest.mark.slow
def test_an_axis_may_have_the_name_of_a_newer_column():
    results = run(saved(ABS + "denormals_in = ['yes']"), output="r.parquet")
    assert (
        set(pd.read_parquet("r.parquet").axis_denormals_in) == {"yes"} == set(results.summary().denormals_in)
    )
    assert benchbench.load("r.parquet").estimates[0].axes == {"size": 4, "denormals_in": "yes"}
