from paper import claims, comparison, curves

CURVE = {"test_accuracy": [0.8, 0.9, 0.9], "added": [60, 40, 0], "correct": [57, 30, 0]}


def scores(accuracy, alone):
    return {"accuracy": accuracy, "labels_alone": alone, "steps": [1000, 2000]}


def test_a_row_has_the_mean_the_spread_and_a_mark_on_each_miss():
    presets = {
        "paper": scores([0.88, 0.90], [0.7899, 0.7899]),
        "default": scores([0.8999, 0.8999], [0.8, 0.8]),
    }
    row = {"name": "DNN", "published": 90, "published_alone": 80, "presets": presets}
    assert comparison.table({"rows": [row]}).splitlines()[2].split(" | ")[1:5] == [
        "90.00 (80.00)",
        "89.00 ± 1.41 (78.99 ± 0.00 ↓)",
        "1,000 to 2,000",
        "89.99 ± 0.00 ↓ (80.00 ± 0.00)",
    ]


def test_the_figures_of_a_curve():
    assert curves.first_round_share(CURVE) == 0.6
    assert curves.quality([CURVE], slice(1)) == 0.95
    assert curves.quality([CURVE], slice(1, None)) == 0.75
    assert curves.quality([CURVE], slice(2, None)) is None


def test_a_segment_runs_between_two_rounds_in_the_color_of_its_labels():
    panels = [{"settings": {"threshold": 0.9}, "curves": [CURVE]}]
    figure = curves.draw({"labels": 10, "labels_alone": [0.8], "columns": 1, "panels": panels})
    (lines,) = figure.axes[0].collections
    assert [s.tolist() for s in lines.get_segments()] == [
        [[10, 80], [70, 90]],
        [[70, 90], [110, 90]],
    ]
    assert lines.get_array().tolist() == [95, 75]


def test_claims_can_fail():
    def rows(classic, gmm):
        means = {"DNN, classic": classic, "DNN, GMM": gmm}
        both = {name: scores([mean], [0.85]) for name, mean in means.items()}
        return [{"name": n, "presets": {"paper": s, "default": s}} for n, s in both.items()]

    rising = CURVE | {"added": [10, 90, 0], "correct": [5, 90, 0]}
    panels = [{"settings": {"percentile": 0}, "curves": [CURVE, rising]}]
    results = {
        "table1": {"rows": rows(0.9, 0.8)},
        "table2": {"rows": rows(0.8, 0.9)},
        "figure2": {"panels": panels},
        "figure3": {"panels": [], "rows": rows(0.9, 0.8)},
        "figure5": {"step_seconds": {"DNN": {"Π": 1, "TE": 2}}},
    }
    assert [test(results)[0] for test in claims.CLAIMS.values()] == [
        [True, True, False, False],
        [True, False],
        [True, False],
        [True, True, False, False],
        [False],
    ]
    words = [line.split(" | ")[1] for line in claims.table(results).splitlines()[2:]]
    assert words == ["Not always"] * 4 + ["No"]
