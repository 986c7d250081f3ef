"""Downloads, from a server on this machine."""

import dataclasses
import functools
import hashlib
import http.server
import io
import shutil
import socket
import tarfile
import threading
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tensorflow_datasets as tfds

from ssljax.data import catalog, files, sources
from ssljax.types import InputError

IMAGES = "train-images-idx3-ubyte.gz"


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
    first = sources.load("mnist", str(tmp_path / "data"))
    stop(server)
    assert first.x.shape == (12, 5, 4, 1)
    np.testing.assert_array_equal(sources.load("mnist", str(tmp_path / "data")).x, first.x)


def test_files_put_there_by_hand_need_no_network(server, idx_folder, tmp_path):
    stop(server)
    shutil.copytree(idx_folder, tmp_path / "data" / "mnist")
    assert len(sources.load("mnist", str(tmp_path / "data")).y) == 12


def test_a_wrong_checksum_is_refused(server, idx_folder, tmp_path):
    (idx_folder / IMAGES).write_bytes(b"something else")
    with pytest.raises(InputError, match="wrong checksum"):
        sources.load("mnist", str(tmp_path / "data"))


def test_a_download_that_was_damaged_later_is_refused(server, tmp_path):
    sources.load("mnist", str(tmp_path / "data"))
    next((tmp_path / "data").rglob("*.gz")).write_bytes(b"something else")
    with pytest.raises(InputError, match="Delete that file"):
        sources.load("mnist", str(tmp_path / "data"))


def test_no_network_names_the_way_around_it(server, tmp_path):
    stop(server)
    with pytest.raises(InputError, match=r"Check the network, or put .*-ubyte\.gz in that folder"):
        sources.load("mnist", str(tmp_path / "data"))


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
            return {"train": self._generate_examples(6), "test": self._generate_examples(2)}

        def _generate_examples(self, count):
            for i in range(count):
                png = io.BytesIO()
                PIL.Image.new("L", (4, 4), i).save(png, "png")
                yield i, {"image": png.getvalue(), "label": i % 2}

    offline = tfds.download.DownloadConfig(try_download_gcs=False)
    Dots(data_dir=tmp_path, file_format="array_record").download_and_prepare(
        download_config=offline
    )
    dataset = sources.load("tfds:dots", str(tmp_path))
    assert sorted(dataset.x[:, 0, 0, 0]) == list(range(6))
    np.testing.assert_array_equal(dataset.y, dataset.x[:, 0, 0, 0] % 2)
    assert len(dataset.x_test) == 2


def test_a_set_that_is_not_prepared_says_how_to_prepare_it(tmp_path):
    with pytest.raises(InputError, match="tfds build cifar10"):
        sources.load("tfds:cifar10", str(tmp_path))


def test_cifar10_is_verified_and_read_from_its_archive(tmp_path, monkeypatch):
    (url, info), folder = *catalog.url_infos("cifar10").items(), tmp_path / "cifar10"
    images = np.random.default_rng(0).integers(256, size=(6, 32, 32, 3), dtype=np.uint8)
    folder.mkdir()
    with tarfile.open(folder / info.filename, "w:gz") as archive:
        for name, rows in (
            ("test_batch", [4, 5]),
            ("data_batch_2", [2, 3]),
            ("data_batch_1", [0, 1]),
        ):
            raw = b"".join(bytes([i]) + images[i].transpose(2, 0, 1).tobytes() for i in rows)
            (tmp_path / name).write_bytes(raw)
            archive.add(tmp_path / name, f"cifar-10-batches-bin/{name}.bin")
    raw = (folder / info.filename).read_bytes()
    ours = dataclasses.replace(info, size=len(raw), checksum=hashlib.sha256(raw).hexdigest())
    monkeypatch.setattr(
        catalog, "url_infos", lambda name: {f"http://127.0.0.1:9/{Path(url).name}": ours}
    )
    dataset = sources.load("cifar10", str(tmp_path))
    np.testing.assert_array_equal(np.concatenate([dataset.x, dataset.x_test]), images)
    assert (dataset.y.tolist(), dataset.y_test.tolist()) == ([0, 1, 2, 3], [4, 5])
