"""Real inputs, from the command line."""

from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from support import ABS, fed, job, model_file, planned, plans, run, saved

import benchbench
from benchbench import BenchbenchError

CUSTOMERS = """g (string[batch,1] zip_code, float[batch,1] price, int64[batch] rooms)
    => (float[batch,1] Y) { Y = Abs(price) }"""
RIGHT = {"zip_code": [["01234"], ["NA"]], "price": [[1.5], [2000.0]], "rooms": [3, 4]}
CSV = "zip_code,price,rooms\n01234,1.5,3\nNA,2000,4\n"
MATRIX = "g (float[batch,2] X) => (float[batch,2] Y) { Y = Abs(X) }"


def values(*arguments, **options):
    return {name: array.tolist() for name, array in fed(*arguments, **options).items()}


def test_a_value_is_read_as_the_input_s_type():
    given = ["zip_code=01234", "price=[0.5, 1e3]", "rooms=7"]
    assert values(model_file(CUSTOMERS), input=given) == {
        "zip_code": [["01234"]] * 2,
        "price": [[0.5], [1000]],
        "rooms": [7, 7],
    }
    given = ['zip_code=[$a, "b,c"]', "price=-1"]
    assert values("m.onnx", input=given)["zip_code"] == [["$a"], ["b,c"]]


def test_files_and_arrays_replace_a_scenario_s_own_values():
    np.save("x.npy", np.arange(8.0))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.arange(8.0)), "x.pb")
    saved(ABS.replace("[axes]", "uniform = [5, 6]\n[axes]"))
    for given in ("X=x.npy", "X=x.pb", {"X": Path("x.npy")}, {"X": np.arange(4)}):
        assert values("small.toml", input=given, select="size=4") == {"X": [0, 1, 2, 3]}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("prise=1", "--input: m.onnx has no input 'prise'. Did you mean 'price'"),
        ("price", "--input price: write NAME=VALUE"),
        ("price=cheap", "--input price: 'cheap' does not fit in float32"),
        ("rooms=1.5", "--input rooms: 1.5 does not fit in int64"),
        ("rooms=[1,2", "brackets or quotes do not match"),
        ("rooms=[1,2,3]", r"--input rooms: the shape \[2\] takes 2 values, not 3"),
        (["rooms=1", "rooms=2"], "given twice"),
        ("price=gone.npy", "--input price: there is no file"),
        ("zip_code=objects.npy", r"'objects.npy' holds Python objects.*astype\(str\)"),
    ],
)
def test_a_bad_value_gets_one_message(given, words):
    np.save("objects.npy", np.array([["a"], ["b"]], object))
    with pytest.raises(BenchbenchError, match=words):
        job(model_file(CUSTOMERS), input=given, select="batch=2")


@pytest.mark.parametrize(
    "data",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        b"Zip Code; Price ;ROOMS;label\n01234;1,5;3;a\n;;;\nNA;2000;4,0;b\n\n",
        b',rooms,price,zip_code\n0,3,"1.5",01234\n1,4,2e3,NA\n',
    ],
)
def test_a_csv_file_as_people_save_it(data):
    Path("rows.csv").write_bytes(data)
    assert values(model_file(CUSTOMERS), inputs="rows.csv") == RIGHT


def test_parquet_and_npz_give_the_same_and_rows_are_sliced():
    pd.DataFrame({name: np.ravel(rows) for name, rows in RIGHT.items()}).to_parquet("rows.parquet")
    np.savez("rows.npz", **RIGHT)
    for name in ("rows.parquet", "rows.npz"):
        assert values(model_file(CUSTOMERS), inputs=name) == RIGHT
        assert values("m.onnx", inputs=name, select="batch=1", input="rooms=9")["rooms"] == [9]


@pytest.mark.parametrize("text", ["a,b\n1,2\n3,\n", "1,2\n3,NaN\n", ",0,1\n0,1,2\n1,3,\n"])
def test_a_table_may_be_one_matrix(text):
    Path("rows.csv").write_text(text)
    np.testing.assert_equal(fed(model_file(MATRIX), inputs="rows.csv")["X"], [[1, 2], [3, np.nan]])


def test_a_column_of_lists_is_a_matrix():
    pd.DataFrame({"X": [[1.0, 2.0], [3.0, 4.0]]}).to_parquet("rows.parquet")
    assert values(model_file(MATRIX), inputs="rows.parquet") == {"X": [[1, 2], [3, 4]]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CSV.replace("2000", '"2,000"'), "'2,000' in row 3 of column 'price'"),
        ("zip_code;price;rooms\na;1,234;3\n", "'1,234' in row 2 of column 'price'"),
        (CSV.replace(",4", ","), "'' in row 3 of column 'rooms'"),
        ("Our customers\n" + CSV, "has 3 cells in line 2, and 1 in line 1"),
        ("Our customers,,\n" + CSV, "has Our customers, and m.onnx takes"),
        ("a,b\n1,2\n", "has a; b, and m.onnx takes zip_code; price; rooms"),
        ("zip_code,price,rooms\n", "has no rows"),
        ("Price,PRICE\n1,2\n", "2 columns for the input 'price'"),
    ],
)
def test_a_table_that_is_wrong_or_ambiguous_is_refused(text, words):
    Path("rows.csv").write_text(text)
    with pytest.raises(BenchbenchError, match=f"'rows.csv' .*{words}"):
        job(model_file(CUSTOMERS), inputs="rows.csv")


def test_choice_draws_from_its_values_or_rows():
    text = '[model]\nop = "Identity"\n[inputs.X]\ndtype = "int32"\nshape = [99, 2]\nchoice = '
    assert set(plans(text + "[3, 5]")[0].inputs[0].values().flat) == {3, 5}
    assert set(map(tuple, plans(text + "[[1, 2], [3, 4]]")[0].inputs[0].values())) == {(1, 2), (3, 4)}
    with pytest.raises(BenchbenchError, match=r"0\.5 does not fit in int32"):
        plans(text + "[0.5]")


@pytest.mark.slow
def test_a_run_is_not_resumed_with_other_inputs():
    run(saved(), input="X=1", output="r.parquet")
    with pytest.raises(BenchbenchError, match="'input' changed"):
        run("small.toml", input="X=2", output="r.parquet", resume=True)


def test_new_spells_out_every_input_of_a_model():
    graph = """g (int64[batch,words] "$ids", int64[batch] ids_length, string[batch] colour, float[batch,3] x)
        => (float[batch,words] y, float[batch,2] z) <float[3] table = {1, 2, 3}>
        { y = Gather(table, "$ids")
          z = ai.onnx.ml.OneHotEncoder <cats_strings = ["$red", "b\\"lue"]> (colour) }"""
    path = benchbench.new(model_file(graph, "my models/m.onnx"), "scenarios/s.toml")
    assert not any(tensor.is_made_up for tensor in planned(path)[0].inputs)
    sizes = ["batch=40", "words=7"]
    assert values(path, select=sizes)["ids_length"] == [7] * 40
    for name in ("$ids", "colour"):
        assert values(path, select=sizes)[name] == values("my models/m.onnx", select=sizes)[name]
    assert benchbench.new("my models/m.onnx") == Path("m.toml")


def test_new_copies_a_bundled_scenario():
    assert benchbench.new(copy="abs") == Path("abs.toml")
    assert [one.case.name for one in job("abs.toml").cases] == [one.case.name for one in job("abs").cases]
    with pytest.raises(BenchbenchError, match="Did you mean 'gemm'"):
        benchbench.new(copy="gem")


NAN = float("nan")
COLUMN = "g (float[batch,1] X) => (float[batch,1] Y) { Y = Abs(X) }"


@pytest.mark.parametrize(
    ("graph", "text", "rows", "words"),
    [
        (MATRIX, "nan,1.0e+00\n2.0e+00,3.0e+00\n", [[NAN, 1], [2, 3]], ""),
        (MATRIX, "# a b\nnan 1.0e+00\n2.0e+00 3.0e+00\n", [[NAN, 1], [2, 3]], ""),
        (MATRIX, ",1.5\n2,3\n", [[NAN, 1.5], [2, 3]], "ambiguous"),
        (MATRIX, "a,b\n1,2\n,\n\n3,4\n,\n", [[1, 2], [NAN, NAN], [3, 4], [NAN, NAN]], "2 empty rows"),
        (MATRIX, "a,b\n1,\n2,\n", [[1, NAN], [2, NAN]], ""),
        (MATRIX, "400,410\n1,2\n", [[400, 410], [1, 2]], "read as a row, and fed. If it is a header, delete"),
        (MATRIX, "0,1\n5,6\n", [[5, 6]], "read as the columns' names. If it is a row"),
        (MATRIX, "sep=;\na;b\n1,5;2\n", [[1.5, 2]], ""),
        (MATRIX, "1.0e0,2,\n3,4,\n", [[1, 2], [3, 4]], ""),
        (COLUMN, 'X\n1\n""\n3\n', [[1], [NAN], [3]], "1 empty row"),
        (COLUMN, "X\n1\n\n3\n\n", [[1], [NAN], [3]], "1 empty row"),
        (COLUMN, "X\n1,5\n2\n2,25\n", [[1.5], [2], [2.25]], ""),
    ],
)
def test_every_row_is_fed_and_another_reading_is_named(graph, text, rows, words, caplog):
    Path("rows.csv").write_text(text)
    np.testing.assert_array_equal(fed(model_file(graph), inputs="rows.csv")["X"], rows)
    assert words in caplog.text and bool(words) == bool(caplog.text)


def test_decimal_commas_with_no_header_are_named_as_the_cause():
    Path("rows.csv").write_text("1,5\n2,25\n")
    with pytest.raises(BenchbenchError, match="If its commas are decimal ones"):
        job(model_file(COLUMN), inputs="rows.csv")


def test_rows_that_the_batch_leaves_out_are_named(caplog):
    Path("rows.csv").write_text("X\n1\n2\n3\n")
    job(model_file(COLUMN.replace("batch", "1")), inputs="rows.csv")
    assert "only the first 1 of the 3 rows" in caplog.text


def fed_from(text, dtype="float", columns=3):
    model_file(f"g ({dtype}[n, {columns}] X) => ({dtype}[n, {columns}] Y) {{ Y = Identity(X) }}")
    Path("rows.csv").write_text(text)
    return fed("m.onnx", inputs="rows.csv")["X"]


@pytest.mark.parametrize("missing", ["?", "-nan", "<NA>", "#DIV/0!"])
def test_a_first_row_with_a_missing_value_is_fed(missing):
    assert np.array_equal(fed_from(f"{missing},2,3\n4,5,6\n"), [[np.nan, 2, 3], [4, 5, 6]], equal_nan=True)


def test_a_first_row_with_words_and_numbers_is_fed_and_spaces_in_quotes_are_kept():
    assert fed_from('39," Private"\n50, Public \n', "string", 2).tolist() == [
        ["39", " Private"],
        ["50", "Public"],
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [("a;b;c\n1.200;2,5;3,5\n", "1200 or as 1,2000"), ("oops,2,3\n4,5,6\n", "names or a row")],
)
def test_a_table_that_could_be_read_in_two_ways_is_refused(text, words):
    with pytest.raises(benchbench.BenchbenchError, match=words):
        fed_from(text)
