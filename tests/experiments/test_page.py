from paper import page


def test_the_page_s_tables_are_those_of_the_committed_results():
    text, marker = page.PAGE.read_text(encoding="utf-8"), "<!-- generated: table1 -->\n"
    assert marker in text
    assert page.regenerate(text.replace(marker, marker + "stale")) == text
