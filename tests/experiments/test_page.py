import pytest

import manual


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_a_page_is_what_the_code_and_the_committed_results_give(page):
    """After a change to either, run `python experiments/publish.py`."""
    text = page.read_text(encoding="utf-8")
    assert manual.regenerate(text) == text


def test_a_stale_table_is_replaced():
    text = manual.regenerate("Before\n<!-- generated: table1 -->\nstale\n<!-- end -->\nAfter")
    assert "stale" not in text and "| DNN, 10% labeled |" in text
    assert text.startswith("Before") and text.endswith("After")
