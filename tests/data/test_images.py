import numpy as np
import pytest
from PIL import Image

from ssljax.data import limits, sources
from ssljax.types import InputError

RAMP = np.arange(48, dtype=np.uint8).reshape(6, 8) * 5


@pytest.fixture
def folder(tmp_path):
    for name in ("cat/a.png", "cat/more/b.PNG", "dog/c.bmp", "Unlabeled/d.png", ".cache/e.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(RAMP).save(tmp_path / name)
    (tmp_path / "notes.txt").touch()
    return tmp_path


def test_subfolders_are_classes_and_other_files_are_counted(folder):
    images = sources.load(str(folder))
    assert (images.names, images.y.tolist()) == (["cat", "dog"], [-1, 0, 0, 1])
    assert images.ids == ("file", ["Unlabeled/d.png", "cat/a.png", "cat/more/b.PNG", "dog/c.bmp"])
    np.testing.assert_array_equal(images.x, np.tile(RAMP[..., None], (4, 1, 1, 1)))
    assert "Skipped 1 files" in images.notes[1]


def test_turned_deep_and_transparent_images_look_as_they_do_in_a_viewer(folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP)).save(folder / "dog/turned.png", exif=exif)
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(folder / "dog/deep.png")
    Image.fromarray(np.dstack([0 * RAMP, 255 - RAMP])).save(folder / "dog/ink.png")
    x = sources.load(str(folder)).x
    np.testing.assert_array_equal(x, np.tile(RAMP[..., None], (7, 1, 1, 1)))


@pytest.mark.parametrize("deep", [RAMP.astype(np.uint16) * 16, RAMP / np.float32(255)])
def test_twelve_bits_and_floats_keep_their_shades(folder, deep):
    Image.fromarray(deep).save(folder / "dog/deep.tif")
    images = sources.load(str(folder))
    np.testing.assert_allclose(images.x[-1, ..., 0], RAMP, atol=1)
    np.testing.assert_array_equal(sources.load_features(str(folder), images.reader).x, images.x)


def test_signed_floats_are_stretched_even_for_a_model_of_eight_bits(folder):
    reader = sources.load(str(folder)).reader
    Image.fromarray(RAMP / np.float32(50) - 2).save(folder / "dog/deep.tif")
    x = sources.load_features(str(folder), reader).x[-1, ..., 0]
    np.testing.assert_allclose(x, RAMP * (255 / RAMP.max()), atol=1)


def test_new_images_get_the_size_and_the_colors_of_the_training_images(folder):
    reader = sources.load(str(folder)).reader
    Image.new("RGB", (100, 300), "red").save(folder / "dog/red.jpg")
    assert sources.load_features(str(folder / "dog"), reader).x.shape == (2, 6, 8, 1)
    assert sources.load(str(folder)).x.shape == (5, 6, 8, 3)


def test_an_unreadable_or_huge_image_is_named(folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="48 pixels"):
        patch.setitem(limits.LIMITS, "pixels in an image", 10)
        sources.load(str(folder))
    (folder / "dog/broken.png").write_bytes((folder / "cat/a.png").read_bytes()[:45])
    with pytest.raises(InputError, match=r"broken\.png cannot be read"):
        sources.load(str(folder))


def test_one_class_is_refused(folder):
    with pytest.raises(InputError, match="only one class, 'more'"):
        sources.load(str(folder / "cat"))
