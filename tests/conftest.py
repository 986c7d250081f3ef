import gc
import gzip
import os
import struct
from importlib import metadata

import hypothesis
import numpy as np
import pytest

import tiny_encoders

# Most of the suite's time is compilation, and these flags save a quarter of it.
os.environ["XLA_FLAGS"] = " ".join(
    ["--xla_backend_optimization_level=1", "--xla_llvm_disable_expensive_passes=true"]
    + ["--xla_cpu_use_fusion_emitters=false", "--xla_cpu_parallel_codegen_split_count=1"]
    * metadata.version("jaxlib").startswith("0.10.")
)

# Two workers fill two cores. More threads in the processes that they start would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["HF_HUB_OFFLINE"] = "1"  # No test may download a pretrained model.
gc.set_threshold(100_000)  # Tracing makes many objects, and few of them in cycles.

hypothesis.settings.register_profile("ssljax", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("ssljax")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left alone with one at the end."""
    long = ("test_doc_commands", "test_contract", "test_devices", "test_notebooks", "test_docs")
    items.sort(key=lambda item: item.path.stem not in long)


@pytest.fixture(scope="session", autouse=True)
def private_compilation_cache(tmp_path_factory):
    """Tests share compiled programs with their subprocesses, and never touch the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HF_HUB_CACHE"] = str(tmp_path_factory.mktemp("no_models"))


@pytest.fixture(scope="session")
def tiny_hub_cache(tmp_path_factory):
    from ssljax.encoders.pretrained import files, table

    families = {
        table.ENGLISH: "bert",
        table.MULTILINGUAL: "bert",
        files.DEFAULTS["image"]: "dinov2",
        files.DEFAULTS["sound"]: "whisper",
    }
    folder = tmp_path_factory.mktemp("hub")
    tiny_encoders.write_hub(folder, families)
    return folder


@pytest.fixture
def tiny_hub(tiny_hub_cache, monkeypatch):
    """Puts tiny random models where the default encoders would be downloaded to."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tiny_hub_cache))
    monkeypatch.setenv("HF_HUB_CACHE", str(tiny_hub_cache))


@pytest.fixture(scope="session")
def blobs():
    """Makes three well-separated classes of six-dimensional rows."""

    def make(count, seed=0):
        y = np.arange(count) % 3
        noise = np.random.default_rng(seed).normal(size=(count, 6))
        return (5 * np.tile(np.eye(3), 2)[y] + noise).astype(np.float32), y

    return make


@pytest.fixture
def idx_folder(tmp_path):
    """Four small gzipped IDX files."""
    folder = tmp_path / "idx"
    folder.mkdir()
    for prefix, count in (("train", 12), ("t10k", 6)):
        images = np.arange(count * 20, dtype=np.uint8).reshape(count, 5, 4)
        labels = (np.arange(count) % 3).astype(np.uint8)
        for kind, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
            content = gzip.compress(header + array.tobytes())
            (folder / f"{prefix}-{kind}-ubyte.gz").write_bytes(content)
    return folder
