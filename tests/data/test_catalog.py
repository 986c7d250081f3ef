"""Downloads, from a server on this machine."""

import functools
import http.server
import io
import shutil
import socket
import tarfile
import threading

import numpy as np
import PIL.Image
import pytest
import scipy.io
import tensorflow_datasets as tfds

from ssljax.data import catalog, files, sources
from ssljax.data.dataset import ReadOptions
from ssljax.types import InputError

IMAGES = "train-images-idx3-ubyte.gz"


def load(name, data_dir):
    return sources.read(name, ReadOptions(data_dir=str(data_dir)))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fails a test that looks up any other host."""
    lookup, others = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            others.append(host)
            raise socket.gaierror(host)
        return lookup(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not others


@pytest.fixture
def server(idx_folder, monkeypatch):
    """Serves the IDX folder, and makes TFDS look there for MNIST."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=idx_folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root, describe = (
            f"http://127.0.0.1:{server.server_port}",
            tfds.download.checksums.compute_url_info,
        )
        infos = {f"{root}/{path.name}": describe(path) for path in idx_folder.iterdir()}
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(catalog, "url_infos", lambda name: infos)
        yield server
        server.shutdown()


def stop(server):
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist"])
def test_tfds_knows_the_four_files_and_their_checksums(name):
    infos = catalog.url_infos(name).values()
    assert {info.filename for info in infos} == {f"{n}.gz" for n in files.IDX_NAMES.values()}
    assert all(len(info.checksum) == 64 for info in infos)


def test_a_download_is_kept_for_later(server, tmp_path):
    first = load("mnist", tmp_path / "data")
    stop(server)
    assert first.x.shape == (12, 5, 4, 1)
    np.testing.assert_array_equal(load("mnist", tmp_path / "data").x, first.x)


def test_files_put_there_by_hand_need_no_network(server, idx_folder, tmp_path):
    stop(server)
    shutil.copytree(idx_folder, tmp_path / "data" / "mnist")
    assert len(load("mnist", tmp_path / "data").y) == 12


def test_what_tfds_downloaded_is_found(server, idx_folder, tmp_path):
    stop(server)
    downloads = tmp_path / "data" / "mnist" / "downloads"
    downloads.mkdir(parents=True)
    for number, path in enumerate(idx_folder.iterdir()):
        shutil.copy(path, downloads / f"hashed_name_{number}.gz")
    assert len(load("mnist", tmp_path / "data").y) == 12


def test_a_wrong_checksum_is_refused(server, idx_folder, tmp_path):
    (idx_folder / IMAGES).write_bytes(b"something else")
    with pytest.raises(InputError, match="wrong checksum"):
        load("mnist", tmp_path / "data")


def test_a_download_that_was_damaged_later_is_refused(server, tmp_path):
    load("mnist", tmp_path / "data")
    next((tmp_path / "data").rglob("*.gz")).write_bytes(b"something else")
    with pytest.raises(InputError, match="Delete that file"):
        load("mnist", tmp_path / "data")


def test_no_network_names_the_way_around_it(server, tmp_path):
    stop(server)
    with pytest.raises(InputError, match=r"Check the network, or put .*-ubyte\.gz in that folder"):
        load("mnist", tmp_path / "data")


def test_a_prepared_set_is_read(tmp_path):
    pytest.importorskip("array_record")

    class Dots(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "image": tfds.features.Image(shape=(4, 4, 1)),
                "label": tfds.features.ClassLabel(num_classes=2),
            }
            return tfds.core.DatasetInfo(
                builder=self,
                features=tfds.features.FeaturesDict(features),
                supervised_keys=("image", "label"),
            )

        def _split_generators(self, manager):
            counts = {"train": 6, "test": 2, "unlabelled": 3}
            return {split: self._generate_examples(count) for split, count in counts.items()}

        def _generate_examples(self, count):
            for i in range(count):
                png = io.BytesIO()
                PIL.Image.new("L", (4, 4), i).save(png, "png")
                yield i, {"image": png.getvalue(), "label": i % 2}

    offline = tfds.download.DownloadConfig(try_download_gcs=False)
    Dots(data_dir=tmp_path, file_format="array_record").download_and_prepare(
        download_config=offline
    )
    dataset = load("tfds:dots", tmp_path)
    shades = dataset.x[:, 0, 0, 0].tolist()
    assert (sorted(shades[:6]), sorted(shades[6:])) == ([0, 1, 2, 3, 4, 5], [0, 1, 2])
    assert dataset.y.tolist() == [shade % 2 for shade in shades[:6]] + [-1] * 3
    assert len(dataset.x_test) == 2


def test_a_set_that_is_not_prepared_says_how_to_prepare_it(tmp_path):
    with pytest.raises(InputError, match="tfds build cifar10"):
        load("tfds:cifar10", tmp_path)


PHOTOS = np.random.default_rng(0).integers(256, size=(6, 32, 32, 3), dtype=np.uint8)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Reads generated files, which must have the names that TFDS has on record."""

    def read(name):
        recorded = catalog.url_infos(name).values()
        assert all(len(info.checksum) == 64 for info in recorded)
        paths = [tmp_path / name / info.filename for info in recorded]
        infos = {path.as_uri(): tfds.download.checksums.compute_url_info(path) for path in paths}
        monkeypatch.setattr(catalog, "url_infos", lambda name: infos)
        arrays = catalog.download(name, tmp_path)
        np.testing.assert_array_equal(np.concatenate([arrays.x, arrays.x_test]), PHOTOS)
        return arrays.y.tolist(), arrays.y_test.tolist()

    return read


@pytest.mark.parametrize(
    ("classes", "coarse", "batches"),
    [
        (10, [], {"test_batch": [4, 5], "data_batch_2": [2, 3], "data_batch_1": [0, 1]}),
        (100, [19], {"test": [4, 5], "train": [0, 1, 2, 3]}),
    ],
)
def test_cifar_is_read_from_its_archive(tmp_path, stand_in, classes, coarse, batches):
    (folder := tmp_path / f"cifar{classes}").mkdir()
    with tarfile.open(folder / f"cifar-{classes}-binary.tar.gz", "w:gz") as archive:
        for name, rows in batches.items():
            records = (bytes([*coarse, i]) + PHOTOS[i].transpose(2, 0, 1).tobytes() for i in rows)
            (tmp_path / name).write_bytes(b"".join(records))
            archive.add(tmp_path / name, f"cifar-binary/{name}.bin")
    assert stand_in(folder.name) == ([0, 1, 2, 3], [4, 5])


def test_svhn_is_read_with_0_for_its_class_10(tmp_path, stand_in):
    (tmp_path / "svhn").mkdir()
    for name, x, y in (("train", PHOTOS[:4], [10, 1, 2, 9]), ("test", PHOTOS[4:], [1, 10])):
        content = {"X": x.transpose(1, 2, 3, 0), "y": np.uint8(y)[:, None]}
        scipy.io.savemat(tmp_path / "svhn" / f"{name}_32x32.mat", content)
    assert stand_in("svhn") == ([0, 1, 2, 9], [1, 0])
