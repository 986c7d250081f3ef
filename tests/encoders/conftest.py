import pytest

import tiny_encoders


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder with a tiny model of each architecture."""
    folder = tmp_path_factory.mktemp("models")
    for family in ("bert", "roberta", "mpnet", "vit", "dinov2", "whisper"):
        tiny_encoders.write(folder / family, family)
    return folder


@pytest.fixture(autouse=True)
def empty_embedding_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("ssljax.encoders.pretrained.cache.folder", lambda: tmp_path / "embeddings")
