import dataclasses
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from ssljax.data import images, limits
from ssljax.data.dataset import ReadOptions
from ssljax.data.kinds import Kind
from ssljax.encoders.pixels import Pixels
from ssljax.types import InputError

RAMP = np.arange(48, dtype=np.uint8).reshape(6, 8) * 5
COLORS = np.dstack([RAMP, 255 - RAMP, RAMP // 2])


def load(folder):
    dataset = images.read(folder, ReadOptions())
    encoder = Pixels.fit(dataset.x)
    return dataclasses.replace(dataset, x=encoder.encode(dataset.x).x, encoder=encoder)


def pixels(trained, source):
    return trained.encoder.encode(trained.reader.read(source, ReadOptions()).x).x


@pytest.fixture
def folder(tmp_path):
    for name in ("cat/a.png", "cat/more/b.PNG", "dog/c.bmp", "Unlabeled/d.png", ".cache/e.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(RAMP).save(tmp_path / name)
    (tmp_path / "notes.txt").touch()
    return tmp_path


def test_subfolders_are_classes_and_other_files_are_counted(folder):
    found = load(folder)
    assert (found.names, found.y.tolist()) == (["cat", "dog"], [-1, 0, 0, 1])
    assert found.ids == ("file", ["Unlabeled/d.png", "cat/a.png", "cat/more/b.PNG", "dog/c.bmp"])
    np.testing.assert_array_equal(found.x, np.tile(RAMP[..., None], (4, 1, 1, 1)))
    assert "Skipped 1 files" in found.notes[0]


def test_turned_deep_and_transparent_images_look_as_they_do_in_a_viewer(folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP)).save(folder / "dog/turned.png", exif=exif)
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(folder / "dog/deep.png")
    Image.fromarray(np.dstack([0 * RAMP, 255 - RAMP])).save(folder / "dog/ink.png")
    x = load(folder).x
    np.testing.assert_array_equal(x, np.tile(RAMP[..., None], (7, 1, 1, 1)))


@pytest.mark.parametrize("deep", [RAMP.astype(np.uint16) * 16, RAMP / np.float32(255)])
def test_twelve_bits_and_floats_keep_their_shades(folder, deep):
    Image.fromarray(deep).save(folder / "dog/deep.tif")
    found = load(folder)
    np.testing.assert_allclose(found.x[-1, ..., 0], RAMP, atol=1)
    np.testing.assert_array_equal(pixels(found, folder), found.x)


def test_signed_floats_are_stretched_even_for_a_model_of_eight_bits(folder):
    trained = load(folder)
    Image.fromarray(RAMP / np.float32(50) - 2).save(folder / "dog/deep.tif")
    x = pixels(trained, folder)[-1, ..., 0]
    np.testing.assert_allclose(x, RAMP * (255 / RAMP.max()), atol=1)


def test_new_images_get_the_size_and_the_colors_of_the_training_images(folder):
    trained = load(folder)
    Image.new("RGB", (100, 300), "red").save(folder / "dog/red.jpg")
    assert pixels(trained, folder / "dog").shape == (2, 6, 8, 1)
    assert load(folder).x.shape == (5, 6, 8, 3)


def test_an_unreadable_or_huge_image_is_named(folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="48 pixels"):
        patch.setitem(limits.LIMITS, "pixels in an image", 10)
        load(folder)
    (folder / "dog/broken.png").write_bytes((folder / "cat/a.png").read_bytes()[:45])
    with pytest.raises(InputError, match=r"broken\.png cannot be read"):
        load(folder)


def test_one_class_is_refused(folder):
    with pytest.raises(InputError, match="only one class, 'more'"):
        load(folder / "cat")


def test_color_means_photographs(folder):
    assert load(folder).encoder.kind == Kind.HANDWRITING
    Image.fromarray(COLORS).save(folder / "dog/color.png")
    assert load(folder).encoder.kind == Kind.PHOTOGRAPHS


def test_linked_folders_are_followed_and_loops_end(folder, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    Image.fromarray(RAMP).save(elsewhere / "far.png")
    links = {
        folder / "dog/linked": elsewhere,
        elsewhere / "again": elsewhere,
        elsewhere / "back": folder / "dog",
        folder / "cat/alias": folder / "cat/more",
        folder / "cat/up": folder,
        folder / "cat/above": folder.parent,
    }
    for link, target in links.items():
        link.symlink_to(target, target_is_directory=True)
    names = ["cat/a.png", "cat/more/b.PNG", "dog/c.bmp", "dog/linked/far.png"]
    assert load(folder).ids[1][1:] == names


@pytest.mark.parametrize("suffix", ["avif", "heic", "pnm", "pbm"])
def test_the_formats_of_phones_and_scanners_are_read(folder, suffix):
    stripes = np.tile(np.repeat(np.uint8([0, 255]), 4), (6, 1))
    image, path = Image.fromarray(stripes), folder / f"dog/new.{suffix}"
    if suffix == "heic":
        pillow_heif.from_pillow(image.convert("RGB")).save(path, quality=100)
    else:
        image.convert("1" if suffix == "pbm" else "L").save(path, quality=100)
    np.testing.assert_allclose(load(folder).x[-1, ..., 0], stripes, atol=4)


def write_deep_png(path, values):
    """Pillow cannot write 16 bits with several channels."""

    def chunk(content):
        return struct.pack(f">I{len(content)}sI", len(content) - 4, content, zlib.crc32(content))

    height, width, channels = values.shape
    header = struct.pack(">2I5B", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    chunks = chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize(("colors", "alpha"), [(3, False), (3, True), (1, True)])
def test_deep_color_keeps_its_shades(tmp_path, white, colors, alpha):
    values = (COLORS[..., :colors] / 255 * white).round()
    if alpha:
        values = np.dstack([values, np.full(RAMP.shape, 65535)])
    write_deep_png(path := tmp_path / "deep.png", values)
    assert images.deep_range([path]) == (0, white)
    expected = np.broadcast_to(COLORS[..., :colors], COLORS.shape)
    np.testing.assert_array_equal(images.decode(path), expected)


def test_a_deep_image_does_not_depend_on_the_others(folder):
    trained = load(folder)
    dark, bright = (Image.fromarray(RAMP.astype(np.uint16) * factor) for factor in (16, 257))
    np.testing.assert_array_equal(pixels(trained, [dark, bright])[0], pixels(trained, dark)[0])


def test_images_in_memory_read_as_their_files(folder):
    trained, path = load(folder), folder / "cat/a.png"
    items = [path, str(path), Image.fromarray(RAMP), RAMP, RAMP[..., None] / 255]
    np.testing.assert_array_equal(pixels(trained, items), trained.x[[0] * 5])
    with pytest.raises(InputError, match="is not an image"):
        pixels(trained, [[1, 2, 3]])


def test_a_jpeg_is_decoded_near_the_size_that_is_needed(tmp_path):
    Image.new("RGB", (800, 400), "red").save(path := tmp_path / "large.jpg")
    assert images.decode(path, side=90).size == (200, 100)
