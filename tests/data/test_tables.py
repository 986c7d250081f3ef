"""Table files, as people save them."""

import csv
import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from ssljax.data import limits
from ssljax.data.tables import files
from ssljax.types import InputError

HEADER = ["id", "size", "town", "seen", "label"]
ROWS = [
    ["9007199254740993", "1234.5", "Málaga", "2024-01-31", "NA"],
    ["007", "-0.25", "Köln", "2024-02-01", ""],
    ["c", "", "Málaga", "2024-03-15", "None"],
    ["d", "3", "Köln", "2023-12-02", ""],
    ["e", "7", "Köln", "2024-01-05", "NA"],
]


def text(rows=ROWS, header=HEADER, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([header, *rows])
    return out.getvalue()


def with_column(index, cells):
    return [[*row[:index], cell, *row[index + 1 :]] for row, cell in zip(ROWS, cells, strict=True)]


@pytest.fixture
def load(tables):
    return tables.train


def assert_same(a, b):
    np.testing.assert_array_equal(a.x, b.x)
    assert (a.y.tolist(), a.names, a.ids[1]) == (b.y.tolist(), b.names, b.ids[1])


def test_a_clean_table(load):
    table = load(text())
    assert (table.names, table.y.tolist()) == (["NA", "None"], [0, -1, 1, -1, 0])
    assert table.ids == ("id", [row[0] for row in ROWS])
    assert table.x[:, 0].tolist() == [0, 1, 44, -60, -26]
    assert table.x[:3, 5:].tolist() == [[1234.5, 0, 0, 1], [-0.25, 0, 1, 0], [5, 1, 0, 1]]
    assert table.notes[1:] == [
        "  id: the id",
        "  size: number, with empty cells",
        "  town: 2 categories",
        "  seen: date",
        "  label: the label",
        "'NA' is read as a class. If it marks unlabeled rows, empty those cells",
    ]


@pytest.mark.parametrize(
    "content",
    [
        text(with_column(1, ["1.234,5", "-0,25", "", "3", "7"]), separator=";"),
        text(with_column(1, ["$1,234.50", "($0.25)", "N/A", " 3 ", "7e0"]), separator="\t"),
        text(with_column(2, ["MÁLAGA", "köln ", "Málaga", "Köln", "Köln"])),
        text(with_column(3, ["31.01.2024", "1.2.2024", "15.03.2024", "02.12.2023", "5.1.24"])),
        text(
            with_column(3, ["1/31/2024", "2/1/2024", "Mar 15, 2024", "2-Dec-23", "2024-01-05 0:00"])
        ),
        text().encode("utf-8-sig"),
        text().encode("utf-16"),
        text().encode("cp1252"),
        "Survey by label\n,,,,\n\n" + text().replace("\r\nc", "\r\n\r\n,,,,\r\nc") + "\n\n",
        text(header=["ID", "Size ", "TOWN", "Seen", "Label"]),
        text([row[::-1] for row in ROWS], HEADER[::-1]),
        text([[n, *row, ""] for n, row in enumerate(ROWS)], ["", *HEADER, ""]),
        text().replace(",\r", "\r"),
        text([["", "-", "-", "", ""], *ROWS, ["Total", "1244.25", "", "", ""]]),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(load, content):
    assert_same(load(content, "b.CSV"), load(text()))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_files_read_as_the_clean_one(load, suffix):
    frame = pl.DataFrame(ROWS, HEADER, orient="row").with_columns(
        pl.col("size").cast(float, strict=False), pl.col("seen").str.to_date()
    )
    content = io.BytesIO()
    frame.write_excel(content) if suffix == "xlsx" else frame.write_parquet(content)
    assert_same(load(content.getvalue(), f"b.{suffix}"), load(text()))


@pytest.mark.parametrize(
    ("labels", "names", "y"),
    [
        (["cat", "-1", "dog", "-1", ""], ["cat", "dog"], [0, -1, 1, -1, -1]),
        (["-1", "", "1", "", "1"], ["-1", "1"], [0, -1, 1, -1, 1]),
        (["20", "-1", "3", "-1", "7"], ["3", "7", "20"], [2, -1, 0, -1, 1]),
        (["hid", "hId", "+", "-", ""], ["+", "-", "hId", "hid"], [3, 2, 0, 1, -1]),
        (["a", "NA", "b", "NA", "n/a"], ["a", "b"], [0, -1, 1, -1, -1]),
        (["-1", "NA", "1", "NA", "0"], ["-1", "0", "1"], [0, -1, 2, -1, 1]),
        (["EU", "NA", "AS", "", "NA"], ["AS", "EU", "NA"], [1, 2, 0, -1, 2]),
        (["None", "mild", "bad", "None", "None"], ["None", "bad", "mild"], [0, 2, 1, 0, 0]),
        (["bénin", "be\u0301nin", "malin", "", ""], ["bénin", "malin"], [0, 0, 1, -1, -1]),
        (["1.0", "", "2.0", "NaN", "1"], ["1.0", "2.0"], [0, -1, 1, -1, 0]),
    ],
)
def test_labels_stay_as_typed(load, labels, names, y):
    table = load(text(with_column(4, labels)))
    assert (table.names, table.y.tolist()) == (names, y)


def test_free_text_becomes_tf_idf(load):
    notes = ["good dog", "Good cat!", "bad dog", "a bad, bad cat", "so good"]
    table = load(text(with_column(2, notes)))
    idf = 1 + np.log(6 / np.array([3, 3]))
    expected = np.array([2, 1]) * idf / np.linalg.norm(np.array([2, 1]) * idf)
    np.testing.assert_allclose(table.x[3, table.encoder.unscaled], [*expected, 0, 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(header=[*HEADER[:4], "class"]), "no column 'label'. It has 'id', 'size'.*'class'"),
        (text(with_column(4, "aaaaa")), "only one class, 'a'"),
        (text(with_column(4, [""] * 5)), "no labels"),
        (text(header=["id", "size", "size", "seen", "label"]), "two columns named 'size'"),
        (text(header=["id", "size", "LABEL", "seen", "Label"]), "'LABEL' and 'Label'"),
        (text(with_column(1, ["1", "2", "tree", "4", "5"])), "row 4, column 'size' holds 'tree'"),
        (text(with_column(3, ["1/2/2024"] * 4 + ["3/4/2024"])), "day first or month first"),
        (text() + "a,b,c,d,e,f\n", "row 7 has 6 cells"),
        (text() + '"a,b\n', "quotes"),
        (text() + "Source: a survey\n", "row 7 has 1 cell.*remark"),
        ("v,label\n1,0\n2,1\n3,\n" + "4,-1\n" * 4, "gaps, and -1 in most rows"),
        ("", "empty"),
        ("id,label\n1,a\n2,b\n", "no column to learn from"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_file_of_another_kind_is_refused(load, name):
    with pytest.raises(InputError, match="cannot be read as"):
        load(text(), name)


@pytest.mark.parametrize("limit", ["bytes in a table file", "rows", "columns", "classes"])
def test_a_table_past_a_limit_is_refused(load, monkeypatch, limit):
    monkeypatch.setitem(limits.LIMITS, limit, 1)
    with pytest.raises(InputError, match=f"{limit}, and the limit is 1"):
        load(text())


def test_codes_can_be_read_as_categories(load):
    table = load(text(with_column(1, ["1", "2", "5+", "1", "2"])), category_columns=("Size",))
    assert "  size, town: 2 categories" in table.notes


def test_new_rows_are_matched_by_name_and_read_in_the_training_table_s_habits(load, tables):
    days = ["31/01/2024", "01/02/2024", "15/03/2024", "02/12/2023", "05/01/2024"]
    table = load(text(with_column(3, days)))
    new = tables.predict(table, "Town;other;SIZE;seen\nKöln;x;-0,25;01/02/2024\n")
    np.testing.assert_array_equal(new.x, table.x[1:2])
    with pytest.raises(InputError, match="no column 'size'"):
        tables.predict(table, "town,seen\nBonn,2024-01-01\n")


def test_new_rows_keep_the_decimal_comma_and_the_codes_of_the_training_table(load, tables):
    content = "v\tcode\tlabel\n1,234\t10.0\ta\n0,5\t\tb\n7\t10.0\ta\n"
    table = load(content, category_columns=("code",))
    for new in ("v\tcode\n1,234\t10\n", "v,code\n1.234,10\n"):
        np.testing.assert_array_equal(tables.predict(table, new).x, table.x[:1])


def test_a_duration_is_a_number_of_seconds(load):
    frame = pl.DataFrame({"t": [1500, 60_000], "label": ["a", "b"]}).cast({"t": pl.Duration("ms")})
    frame.write_parquet(content := io.BytesIO())
    assert load(content.getvalue(), "a.parquet").x.tolist() == [[1.5], [60]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("v,w,label\n1.250,0.25,a\n2.375,1,b\n0,2,a\n3.125,3,b\n", [1.25, 2.375, 0, 3.125]),
        ("v,label\n1.250,a\n120,b\n", [1.25, 120]),
        ("v\tlabel\n3.250\ta\n4\tb\n", [3.25, 4]),
        ("v;label\n3,250;a\n4;b\n", [3.25, 4]),
        ("v;w;label\n1.250;0.25;a\n120;1;b\n", [1.25, 120]),
        ("v;w;label\n1,250;0,25;a\n120;1;b\n", [1.25, 120]),
        ('v,w,label\n"1,250","0,25",a\n12,1,b\n', [1.25, 12]),
        ("v;label\n950;a\n1.200;b\n12.500;a\n", [950, 1200, 12500]),
        ("v;label\n950;a\n1.234;b\n2.5;a\n", [950, 1.234, 2.5]),
        ("v;label\n1,234;a\n2,345;b\n", [1.234, 2.345]),
        ('v,w,label\n950,"1,3",a\n"1,200","2,3",b\n', [950, 1200]),
        ("v,label\n1700000000,a\n1700000010,b\n1700000020,a\n", [-10, 0, 10]),
        ("Unnamed: 0,v,label\n0,5,a\n1,6,b\n", [5, 6]),
        ("w,v,label\nsum,1,a\nx,2,b\nsum,3,\n", [1, 2, 3]),
        ('v\tw\tlabel\n1\t"so\ta\n2\tit\tb\n3\t15"\ta\n', [1, 2, 3]),
        ("w,v,label\na|b|c|d,1,a\na|b|e|d,2,b\nf|b|c|d,3,a\n", [1, 2, 3]),
    ],
)
def test_numbers_that_are_easily_misread(load, content, expected):
    np.testing.assert_allclose(load(content).x[:, 0], expected, rtol=1e-6)


def test_a_word_that_often_stands_among_many_numbers_is_named(load):
    rows = [[i if i % 5 else "<5", "ab"[i % 2]] for i in range(100)]
    with pytest.raises(InputError, match="row 2, column 'v' holds '<5'"):
        load(text(rows, ["v", "label"]))


def test_the_columns_are_listed_below_a_nameless_index(load):
    with pytest.raises(InputError, match="'a', 'b', 'target'"):
        load(",a,b,target\n0,1.5,2,x\n1,2.5,3,y\n")


def test_a_class_with_the_name_of_its_column_is_not_taken_for_the_header(load):
    table = load(",v,spam\n0,1.5,ham\n1,2.5,spam\n2,4.5,ham\n", label_column="spam")
    assert (table.x.tolist(), table.y.tolist()) == ([[1.5], [2.5], [4.5]], [0, 1, 0])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_are_numbered_as_an_editor_shows_them(tables, end):
    lines = ["Title", "", "v,label", '1, "a', 'b"', "--,--", '15" ,c, ,', " ", "3", " Sum: ,"]
    cells = files.read(tables.write(end.join(lines)), ["label"])
    assert cells.frame.rows() == [("1", f"a{end}b"), ('15"', "c"), ("3", "")]
    assert cells.lines == [5, 7, 9]
    assert cells.notes[1:] == [
        "without 1 row above the header",
        "without the totals in row 10",
        "without 3 empty rows",
    ]


def workbook(*sheets):
    """Each sheet is a name, and a function that fills it."""
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for name, fill in sheets:
            fill(book.add_worksheet(name))
    return content.getvalue()


@pytest.mark.parametrize(("top", "left"), [(0, 0), (2, 3)])
def test_a_merged_cell_counts_in_each_of_its_rows(load, top, left):
    def fill(sheet):
        sheet.merge_range(top, left, top, left + 2, "A title")
        for offset, name in enumerate(["v", "w", "label"]):
            sheet.merge_range(top + 1, left + offset, top + 2, left + offset, name)
        sheet.write_column(top + 3, left, [3, 1, 4, 1, 5, 9, 2])
        sheet.merge_range(top + 3, left + 1, top + 4, left + 1, 7)
        sheet.write_column(top + 5, left + 1, [8] * 5)
        sheet.merge_range(top + 3, left + 2, top + 7, left + 2, "a")
        sheet.write(top + 9, left + 2, "b")

    table = load(workbook(("data", fill)), "a.xlsx")
    assert table.y.tolist() == [0, 0, 0, 0, 0, -1, 1]
    assert table.x[:, 1].tolist() == [7, 7, 8, 8, 8, 8, 8]


def test_a_hidden_sheet_is_passed_over(load):
    def filled(values, then):
        def fill(sheet):
            sheet.write_column(0, 0, ["v", *values])
            sheet.write_column(0, 1, ["label", "a", "b"])
            getattr(sheet, then)()

        return fill

    content = workbook(("old", filled([1, 2], "hide")), ("new", filled([3, 4], "activate")))
    assert load(content, "a.xlsx").x.tolist() == [[3], [4]]


SENTENCES = ["good dog", "bad cat", "good cat", "bad dog"]


@pytest.mark.parametrize(
    "lines",
    [
        ["good; dog", "bad cat"],
        ["good, dog", "bad | cat"],
        ['"good, dog"', '"bad\ncat"'],
        ['"good" dog', "bad cat"],
        ["good; dog; text", "bad\tcat"],
    ],
)
def test_a_file_of_one_column_has_no_separator(tables, lines):
    table = tables.train({"text": SENTENCES})
    new = tables.predict(table, "\n".join(["text", *lines]))
    np.testing.assert_array_equal(new.x, table.x[:2])


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", ["Łódź", "Gdańsk"]),
        ("cp1250", ["Plzeň", "České Budějovice"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("gbk", ["北京", "上海"]),
        ("shift_jis", ["東京", "大阪"]),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(load, encoding, towns):
    rows = [[i / 7, towns[i % 2], "ab"[i % 2]] for i in range(40)]
    content = text(rows, ["v", "town", "label"]).encode(encoding)
    with pytest.raises(InputError, match="Name its `encoding`"):
        load(content)
    terms = load(content, encoding=encoding).encoder.encodings[0].terms
    assert set(terms) == {town.lower() for town in towns}


@pytest.mark.parametrize("word", ["Tromsø", "São Paulo", "crème brûlée", "25°", "£", "Straße"])
def test_western_words_need_no_encoding(load, word):
    content = text([[i / 7, [word, "x"][i % 2]] for i in range(40)], ["v", "label"])
    assert word in load(content.encode("cp1252")).names


@pytest.mark.filterwarnings("error")
def test_a_control_character_raises_no_library_s_warning(load):
    assert load("v,label\n1.5,a\x7f\n2.5,b\n").names == ["a\x7f", "b"]
    with pytest.raises(InputError, match="is empty"):
        load("\x7f")


def test_groups_are_numbered_and_never_learned_from(tables):
    columns = {"patient": ["P1", "p1", "7", "7.0", "", ""], "v": [3, 1, 4, 1, 5, 9]}
    table = tables.train(columns, group_column="Patient")
    assert table.groups.tolist() == [1, 1, 0, 0, 2, 3]
    assert table.encoder.feature_columns == ["v"]
    with pytest.raises(InputError, match="'label' is the label"):
        tables.train(columns, group_column="label")


def test_a_test_table_is_read_as_the_training_table(tables):
    test = tables.write("label;v\nb;1,250\na;4\n", "test.csv")
    table = tables.train("v;label\n0,5;a\n7;b\n", test_data=str(test))
    assert table.encoder.encode(table.x_test).x.tolist() == [[1.25], [4]]
    assert table.y_test.tolist() == [1, 0]
