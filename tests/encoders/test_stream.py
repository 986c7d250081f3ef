"""Embedding in a stream, and the cache."""

import stat

import numpy as np
import pytest
from PIL import Image

import tiny_encoders
from ssljax.encoders.pretrained import cache, families, stream
from ssljax.encoders.pretrained.images import ImageEmbedder
from ssljax.encoders.pretrained.sounds import SoundEmbedder
from ssljax.encoders.pretrained.text import TextEmbedder
from ssljax.types import InputError

TEXTS = list(dict.fromkeys(tiny_encoders.sentences(400)[0]))


@pytest.fixture
def embedder(models):
    return TextEmbedder.of(families.find(str(models / "bert"), "text"))


@pytest.fixture
def prepared(monkeypatch):
    """Collects the items that are decoded, and so were not in the cache."""
    items = []
    for cls in (TextEmbedder, ImageEmbedder):

        def prepare(self, item, original=cls.prepare):
            items.append(item)
            return original(self, item)

        monkeypatch.setattr(cls, "prepare", prepare)
    return items


def test_an_embedding_does_not_depend_on_the_other_rows(embedder, monkeypatch, tmp_path):
    texts = [*TEXTS[:100], "soup", "goal " * 20]
    together = stream.embed(embedder, texts).x
    for row in (0, 57, 100, 101):
        monkeypatch.setattr(cache, "folder", lambda row=row: tmp_path / str(row))
        np.testing.assert_array_equal(stream.embed(embedder, [texts[row]]).x[0], together[row])


def test_only_what_is_new_is_embedded(embedder, prepared):
    first = stream.embed(embedder, [*TEXTS[:5], TEXTS[0]]).x
    assert sorted(prepared) == sorted(TEXTS[:5])
    second = stream.embed(embedder, TEXTS[:7][::-1]).x
    assert sorted(prepared[5:]) == sorted(TEXTS[5:7])
    np.testing.assert_array_equal(second[::-1][:5], first[:5])
    assert stat.S_IMODE(cache.folder().stat().st_mode) == 0o700


def test_another_model_does_not_share_the_cache(embedder, models):
    other = TextEmbedder.of(families.find(str(models / "roberta"), "text"))
    assert not np.allclose(stream.embed(embedder, TEXTS[:1]).x, stream.embed(other, TEXTS[:1]).x)


def test_an_interrupted_run_keeps_its_finished_batches(embedder, prepared, monkeypatch):
    forward, calls = stream.forward, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return forward(*arguments)

    monkeypatch.setattr(stream, "forward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        stream.embed(embedder, TEXTS)
    prepared.clear()
    stream.embed(embedder, TEXTS)
    assert len(prepared) == len(TEXTS) - 2 * stream.rows_in_batch(12)


def test_a_file_is_known_by_its_content_and_a_damaged_one_costs_no_work(models, prepared, tmp_path):
    embedder = ImageEmbedder.of(families.find(str(models / "dinov2"), "image"))
    paths = [tmp_path / f"{number}.png" for number in range(6)]
    for path, pixels in zip(paths, tiny_encoders.photographs(6)[0], strict=True):
        Image.fromarray(pixels).save(path)
    paths[0].write_bytes(paths[0].read_bytes()[:200])
    with pytest.raises(InputError, match=r"0.png cannot be read.*\n.*gone.png.*\nThe others'"):
        stream.embed(embedder, [*paths, tmp_path / "gone.png"])
    prepared.clear()
    paths[1] = paths[1].rename(tmp_path / "moved.png")
    Image.new("RGB", (9, 9)).save(paths[2])
    stream.embed(embedder, paths[1:])
    assert prepared == [paths[2]]


def test_damaged_copies_of_one_file_are_all_named(models, tmp_path):
    embedder = SoundEmbedder.of(families.find(str(models / "whisper"), "sound"))
    paths = [tmp_path / "a.wav", tmp_path / "b.mp3"]
    for path in paths:
        path.touch()
    with pytest.raises(InputError, match=r"a.wav cannot be read as sound.*\n.*b.mp3 cannot"):
        stream.embed(embedder, paths)


@pytest.mark.parametrize("obstacle", ["damaged", "not a folder"])
def test_a_cache_that_cannot_be_used_only_costs_time(obstacle, embedder, monkeypatch):
    expected = stream.embed(embedder, TEXTS[:3]).x
    (path,) = cache.folder().iterdir()
    path.write_bytes(b"no database" * 100)
    if obstacle == "not a folder":
        monkeypatch.setattr(cache, "folder", lambda: path)
    found = stream.embed(embedder, TEXTS[:3])
    np.testing.assert_array_equal(found.x, expected)
    assert "could not be kept" in found.notes[0]


def test_a_log_gets_a_line_of_progress_now_and_then(embedder, monkeypatch, capsys):
    stream.embed(embedder, TEXTS[:3])
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(stream, "_SECONDS_BETWEEN_LINES", 0)
    stream.embed(embedder, TEXTS[:10])
    assert capsys.readouterr() == ("", "Embedding texts: 7 of 7\n")
