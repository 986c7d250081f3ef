"""Runs the Python blocks of the docs, each page from top to bottom."""

import pkgutil
import re
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import optax
import pytest

import ssljax
from ssljax import mixture, recipes, select

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
# What must be true once each page's code has run.
CHECKS = {
    "compare.md": "min(result['rows'][0]['accuracies']) > 0.8",
    "python.md": "np.mean(model.predict(x) == truth) > 0.85",
    "pretrained.md": "predicted[0] in clf.classes_ and len(clf.transduction_) == 6",
    "select.md": "accuracy > 0.95 and pixels[1] > pixels[0] + 0.02 and tokens[1] > tokens[0] + 0.1",
    "hooks.md": "len(curve) == 6 and curve[2] > 0.5",
    "extending.md": "result['test_accuracy'] > 0.7 and result['config']['entropy_weight'] == 0.3",
}


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            assert target.is_file(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
                ]


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in (*ssljax.__all__, *select.__all__, *mixture.__all__):
        assert re.search(rf"`{name}\b", text), name
    for path in re.findall(r"`(ssljax(?:\.\w+)+)", text):
        assert pkgutil.resolve_name(path), path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_a_page_s_code_runs(page, tmp_path, monkeypatch, tiny_hub):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": __name__}
    with mock.patch.dict(recipes.RECIPES):
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert eval(CHECKS[page.name], names)


def test_the_readme_s_selection_keeps_the_labels_and_the_sure_rows():
    code = re.search(r"```py\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)[1]
    logits = jnp.array([[0.0, 9.0], [9.0, 0.0], [0.0, 0.1]])
    names = {"labels": jnp.array([0, -1, -1]), "logits": logits, "key": jax.random.key(0)}
    names["optax"] = optax
    exec(code, names)
    assert names["chosen"].weight.tolist() == [1, 1, 0]
    assert names["loss"] == pytest.approx(3, abs=0.001)
