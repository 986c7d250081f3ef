"""Filled-in forms come back as labels. Nothing here trains."""

import base64
import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ssljax.data import spelling
from ssljax.data.added import Round
from ssljax.data.checks import Why
from ssljax.job import Job
from ssljax.report import forms, rows
from ssljax.study.label_next import Suggestions
from ssljax.study.suspects import Suspects
from ssljax.types import InputError

CLASSES = ["=1+1", "07", "bénin", "malignant", "true"]
NOTES = ["@SUM(A1)", "</script><b>", 'a,"b"\nc', "plain"]
ASKED = [10, 11, 12, 13, 14]
WHYS = [Why.RANDOM, Why.UNSURE, Why.RARE, Why.UNFAMILIAR, Why.RANDOM]


def save(name, lines, encoding="utf-8", **dialect):
    with Path(name).open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, lines[0], **dialect)
        writer.writeheader()
        writer.writerows(lines)
    return name


def load(name):
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def table(labels=CLASSES * 2):
    """Its own columns have the names of the form's."""
    return [
        {"Row": f"{i * 7 % 20}.50", "label": NOTES[i % 4], "kind": ([*labels] + [""] * 20)[i]}
        for i in range(20)
    ]


JOB = {"data": "data.csv", "label_column": "kind", "encoder": "none"}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("data.csv", table())


def ask(labels, number=1, count=10, suspect=None, job=JOB):
    """The lines of a form, with these labels filled in."""
    dataset = Job(**job).read()
    problem = Job(**job).split(Job(**job).encode(dataset))
    made_in = Round(number, count, "accuracy", 0.75, "held_out")
    form = forms.of_suggestions(Suggestions(np.array(ASKED), WHYS), problem, dataset, made_in)
    if suspect is not None:
        found = Suspects(np.array(suspect), np.zeros(len(suspect), int), np.ones(len(suspect)))
        form = forms.of_suspects(found, problem, dataset, made_in)
    forms.write(Path("form.csv"), form)
    forms.write_page(Path("form.html"), form, dataset, problem.task, number)
    lines = load("form.csv")
    return [line | {"label": label} for line, label in zip(lines, labels, strict=False)]


def labels_of(*files, job=JOB):
    dataset = Job(**job, more_labels=files).read()
    return [dataset.names[c] if c >= 0 else None for c in dataset.y[ASKED]]


def test_a_form_shows_the_cells_as_text_under_names_of_their_own():
    lines = ask([""] * 5)
    assert list(lines[0]) == ["why", "row", "label", "Row (data)", "label (data)", "check"]
    assert [line["label (data)"] for line in lines[:4]] == [*NOTES[2:], "'@SUM(A1)", NOTES[1]]
    page = Path("form.html").read_text()
    assert page.count("</script>") == 2 and "<b>" not in page
    held = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    assert held["lines"] == [list(line.values()) for line in lines]
    assert held["classes"][1] == {"name": "=1+1", "cell": "'=1+1"}


@pytest.mark.parametrize("form", ["semicolons", "utf-16", "xlsx"])
def test_a_form_comes_back_from_a_spreadsheet(form):
    lines = ask(["'=1+1", "7", "Bénin ", "", "TRUE"])[::-1]
    lines = [line | {"row": line["row"] + ",00", "Row (data)": "10-Mar"} for line in lines]
    if form == "xlsx":
        with xlsxwriter.Workbook(name := "a.xlsx") as book:
            sheet = book.add_worksheet()
            for number, cells in enumerate([lines[0], *(line.values() for line in lines)]):
                sheet.write_row(number, 0, cells)
    elif form == "utf-16":
        name = save("a.txt", lines, "utf-16", delimiter="\t")
    else:
        name = save("a.csv", lines, "cp1252", delimiter=";")
    assert labels_of(name) == ["=1+1", "07", "bénin", None, "true"]
    added = Job(**JOB, more_labels=name).read().added
    assert added.chosen.tolist() == [11, 12]
    assert added.rounds == (Round(1, 10, "accuracy", 0.75, "held_out"),)


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [("malginant", "malignant"), ("benin", "bénin"), ("mal", "malignant"), ("ture", "true")],
)
def test_a_mistyped_class_is_caught(typed, nearest):
    with pytest.raises(InputError, match=f"a.csv, line .: .*'{typed}'.*mean '{nearest}'"):
        labels_of(save("a.csv", ask([typed])))


def test_a_word_of_a_class_and_a_stray_number_are_no_new_classes():
    classes = ["good", "very late"]
    assert spelling.mistaken_for("late", classes) == "very late"
    assert spelling.mistaken_for("2", classes) is not None
    assert spelling.mistaken_for("2", [0, 1]) is None


def test_a_new_class_is_added_and_a_question_mark_is_none():
    typed = ["cyst", "new: malignant 2", "malignant 2", "?", "new: =2"]
    assert labels_of(save("a.csv", ask(typed))) == ["cyst", *["malignant 2"] * 2, None, "=2"]
    assert Job(**JOB, more_labels="a.csv").read().added.reviewed.tolist() == [13]
    with pytest.raises(InputError, match="mean 'cyst'"):
        labels_of(save("a.csv", ask(["cyts", "cyst", "cyst"])))


@pytest.mark.parametrize("typed", ["02-Jan", "#NAME?", "????"])
def test_what_a_spreadsheet_has_mangled_is_no_new_class(typed):
    with pytest.raises(InputError, match="is not a class"):
        labels_of(save("a.csv", ask([typed])))


@given(st.lists(st.text(min_size=1).filter(lambda t: t[0] != "'"), min_size=1, unique=True))
def test_every_class_comes_back_as_itself(classes):
    assert [spelling.matches(spelling.inert(name), classes) for name in classes] == [
        [name] for name in classes
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[:10] + rows[:9:-1],
        lambda rows: [row | {"Row": row["Row"] + "1"} for row in rows],
        lambda rows: rows[:10],
    ],
    ids=["reordered", "edited", "cut"],
)
def test_a_form_for_other_data_is_refused(change):
    save("a.csv", ask(["true"]))
    save("data.csv", change(table()))
    with pytest.raises(InputError, match="made for other data"):
        labels_of("a.csv")


def test_data_that_was_only_saved_again_or_got_more_labels_is_the_same():
    save("a.csv", ask(["true"]))
    rows = table([*CLASSES, *CLASSES, "", "07"])
    save("data.csv", [row | {"Row": row["Row"][:-1].replace(".", ",")} for row in rows])
    assert labels_of("a.csv") == ["true", "07", None, None, None]


def test_only_a_bare_list_of_labels_needs_no_check():
    assert labels_of(save("a.csv", [{"row": 11, "label": "true"}]))[1] == "true"
    with pytest.raises(InputError, match="has no 'check'"):
        labels_of(save("a.csv", [line | {"check": ""} for line in ask(["true"])]))
    with pytest.raises(InputError, match="There is no label"):
        labels_of("form.csv")


def test_conflicts_are_named_and_a_review_settles_them():
    save("a.csv", ask(["true", "07"]))
    save("b.csv", [{"row": row, "label": "07"} for row in (10, 11, 3)])
    with pytest.raises(InputError) as raised:
        labels_of("a.csv", "b.csv")
    assert str(raised.value).splitlines()[1:] == [
        "  Row 3 is 'malignant' in `data` and '07' in b.csv, line 4",
        "  Row 10 is 'true' in a.csv, line 3 and '07' in b.csv, line 2",
    ]
    job = JOB | {"more_labels": "a.csv"}
    save("c.csv", ask(["bénin", "true", "true"], 2, 12, suspect=[10, 3, 8], job=job))
    dataset = Job(**JOB, more_labels="a.csv,c.csv").read()
    assert dataset.names == ["07", "=1+1", "bénin", "true"]  # Each 'malignant' was corrected.
    assert dataset.y[[10, 3, 8]].tolist() == [2, 3, 3]
    assert (dataset.added.reviewed.tolist(), dataset.added.chosen.tolist()) == ([3, 8, 10], [11])


def test_a_round_that_was_left_out_is_noticed():
    save("a.csv", ask(["true"], number=2, count=11))
    assert Job(**JOB, more_labels="a.csv").read().added.forgotten == (1,)
    save("data.csv", table([*CLASSES, *CLASSES, "", "07"]))
    assert Job(**JOB, more_labels="a.csv").read().added.forgotten == ()


def test_values_come_back_with_a_decimal_comma():
    save("data.csv", table(np.arange(10) + 0.5))
    save("a.csv", ask(["1,25", "-3", "", "?"]), delimiter=";")
    y = Job(**JOB, more_labels="a.csv").read().y
    np.testing.assert_equal(y[10:14], [1.25, -3, np.nan, np.nan])
    with pytest.raises(InputError, match="'high', which is not a number"):
        labels_of(save("a.csv", ask(["high"])))


def test_added_labels_of_an_array_are_neither_hidden_nor_held_out_if_chosen():
    x = np.random.default_rng(0).normal(size=(20, 3))
    np.savez("a.npz", x=x, y=np.where(np.arange(20) < 10, np.arange(20) % 2, -1))
    lines = ask(["0", "1", "2"], job={"data": "a.npz"})
    assert float(lines[0]["x2"]) == x[10, 2]
    job = Job(data="a.npz", more_labels=Path(save("a.csv", lines)), labels=2, validation=8)
    problem = job.split(job.load())
    assert problem.task.classes == (0, 1, 2)
    np.testing.assert_array_equal(problem.x[problem.chosen], x[11:13])
    assert problem.y[problem.chosen].tolist() == [1, 2]


def test_the_encoding_of_a_form_can_be_named_though_the_data_is_no_table():
    np.savez("a.npz", x=np.eye(15), y=["Москва", "Казань"] * 5 + [""] * 5)
    save("a.csv", [{"row": 10, "label": "Казань"}], "cp1251")
    job = {"data": "a.npz", "encoding": "cp1251"}
    assert labels_of("a.csv", job=job)[:2] == ["Казань", None]
    with pytest.raises(InputError, match="`encoding` has no effect"):
        Job(**job).read()


def test_an_array_of_faint_images_is_shown_in_full_contrast():
    x = np.tile(np.eye(4), (20, 1, 1)) * 0.01
    np.savez("a.npz", x=x, y=np.arange(20) % 2)
    (shown,) = rows.show(Job(data="a.npz").read(), [3])
    picture = Image.open(io.BytesIO(base64.b64decode(shown.picture.partition(",")[2])))
    np.testing.assert_array_equal(picture.convert("L"), 255 * np.eye(4))


@pytest.mark.parametrize(("suffix", "medium"), [("png", "image/png"), ("flac", "audio/wav")])
def test_a_file_is_shown_and_is_found_again_after_the_folder_has_grown(suffix, medium, tiny_hub):
    def put(path, number):
        path.parent.mkdir(parents=True, exist_ok=True)
        if suffix == "png":
            Image.fromarray(np.full((4, 4), 9 * number, np.uint8)).save(path)
        else:
            soundfile.write(path, np.sin(np.arange(800) * number / 9), 8000)

    for number in range(15):
        folder = "ab"[number % 2] if number < 10 else "unlabeled"
        put(Path("files", folder, f"{number}.{suffix}"), number)
    job = {"data": "files"}
    lines = ask(["b"], job=job)
    assert lines[0]["file"] == f"unlabeled/10.{suffix}"
    assert Path("form.html").read_text().count(f'src="data:{medium};base64,') == 5
    put(Path(f"files/a/new.{suffix}"), 20)
    assert labels_of(save("a.csv", lines), job=job)[1:3] == ["b", None]
    put(Path(f"files/unlabeled/10.{suffix}"), 21)
    with pytest.raises(InputError, match="made for other data"):
        labels_of("a.csv", job=job)
