import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import DATA
from synthetic import calm

import benchbench
from benchbench import BenchbenchError
from benchbench.results import store
from benchbench.results.records import FORMAT_VERSION, Recording


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_format_opens_whole(version):
    path = DATA / f"format-{version}.parquet"
    results, raw = benchbench.load(path), pd.read_parquet(path)
    pd.testing.assert_frame_equal(results.samples()[raw.columns], raw)
    assert results.footer.scenarios["abs"].text.startswith("description")
    assert {e.status for e in results.estimates} == {"ok", "unsupported", "unavailable"}
    assert "Cast, Abs, Cast" in results.render() and benchbench.compare(path, path).exit_status() == 0
    assert benchbench.report(path, "out").page.exists()


def newer(path):
    table = pq.read_table(path)
    footer = json.loads(table.schema.metadata[b"benchbench"]) | {"format_version": FORMAT_VERSION + 1}
    pq.write_table(table.replace_schema_metadata({"benchbench": json.dumps(footer)}), path)


def scribble(path):
    data = bytearray(path.read_bytes())
    at = pq.ParquetFile(path).metadata.row_group(0).column(5).data_page_offset
    data[at - 20 : at - 12] = bytes(8)
    path.write_bytes(data)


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


def test_a_journal_cut_at_any_byte_gives_whole_visits():
    source, path = calm({"a": 1e-5, "b": 1e-5}, passes=1, rounds=2).recording, Path("r.parquet")
    writer = store.Writer(Recording(source.footer), path)
    writer.add(source.visits[:2])
    writer.add(source.visits[2:])
    journal, counts = Path("r.parquet.journal"), []
    whole = journal.read_bytes()
    for length in [*range(0, len(whole), 37), len(whole)]:
        journal.write_bytes(whole[:length])
        counts.append(len(store.read(path).visits))
    assert counts == sorted(counts) and set(counts) == {0, 2, 4}

    writer.close(complete=True)
    journal.write_bytes(whole)  # as if the run died between the fold and the journal's removal
    assert len(store.read(path).visits) == 4


def test_a_late_failure_marks_the_earlier_samples():
    recording = calm({"a": 1e-5}).recording
    recording.visits[-1].status = "mismatch"
    store.write(recording, Path("r.parquet"))
    assert set(pd.read_parquet("r.parquet").query("size == 2").status) == {"mismatch"}
    assert benchbench.load("r.parquet").estimates[1].median_s is None
