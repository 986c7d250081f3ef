"""The transformer, and how each medium meets it."""

import dataclasses
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import soundfile
from PIL import Image
from safetensors.numpy import load_file, save_file

import tiny_encoders
from ssljax.encoders.pretrained import families, language, stream, transformer
from ssljax.encoders.pretrained.images import ImageEmbedder
from ssljax.encoders.pretrained.sounds import SoundEmbedder
from ssljax.encoders.pretrained.text import TextEmbedder
from ssljax.types import InputError

TEXT = "The soup and the goal of a b c d e f g h i j k l m"
IMAGE = (np.arange(768).reshape(16, 16, 3) ** 2 % 251).astype(np.uint8)
CHIRP = np.sin(np.arange(24000) ** 2 / 40000) / 2
# What transformers 5.27 computes from the same weights and these inputs, pooled as ours are.
# Vectors of length 1 are multiplied by 4.
EXPECTED = {
    "bert": "-.67 .24 -.27 .29 1.09 -.08 -1 .02 -.21 .9 .76 -.2 1.67 -.95 -.18 -.41",
    "roberta": "-.58 .37 -.33 .2 1 -.16 -1 -.08 -.26 .88 .79 -.26 1.65 -.93 -.16 -.26",
    "mpnet": "1.65 1.59 .41 -.05 -.03 .53 -.73 -1.88 -1 -.54 .2 .57 .91 -.24 -.34 -.46",
    "vit": "-.18 .23 .09 .38 .21 -1.8 -.73 -.5 .27 .24 .63 .33 1.03 -1.18 -.31 .73 "
    "-.79 .37 -.14 .49 -.59 -1.08 -.97 -.03 .19 0 .54 .76 1.59 -.82 .63 .19",
    "dinov2": ".86 .49 -.13 .87 -.43 -.55 -.16 -.17 -.17 .78 -.77 -.03 .87 -1.78 .68 -.29 "
    ".12 -1.25 .22 -.79 .32 0 .13 -.13 .94 .69 -.43 -.11 -.6 -1.89 .34 -.09",
    "whisper": ".36 -.89 1.16 -.63 .49 -.35 -.65 1.32 -1.34 .15 -2.13 .08 -1.44 1.39 -.4 .53",
}


def text_embedder(folder):
    return TextEmbedder.of(families.find(str(folder), "text"))


def image_embedder(folder):
    return ImageEmbedder.of(families.find(str(folder), "image"))


def sound_embedder(folder):
    return SoundEmbedder.of(families.find(str(folder), "sound"))


@pytest.mark.parametrize("family", EXPECTED)
def test_an_embedding_is_that_of_transformers(family, models, tmp_path):
    if family == "whisper":
        soundfile.write(tmp_path / "chirp.wav", CHIRP, 16000, "FLOAT")
        x = 4 * stream.embed(sound_embedder(models / family), [tmp_path / "chirp.wav"]).x
    elif family in ("vit", "dinov2"):
        x = 4 * stream.embed(image_embedder(models / family), [IMAGE]).x
    else:
        x = stream.embed(text_embedder(models / family), [TEXT]).x
    np.testing.assert_allclose(x[0], np.array(EXPECTED[family].split(), float), atol=0.025)


@pytest.mark.parametrize("tokens", [5, 300])
def test_attention_is_jax_s_own_for_short_and_long_rows(tokens):
    rng = np.random.default_rng(0)
    query, key, value = rng.normal(size=(3, 2, tokens, 2, 4)).astype(np.float32)
    bias = rng.normal(size=(2, 1, 1, tokens)).astype(np.float32)
    expected = jax.jit(jax.nn.dot_product_attention)(query, key, value, bias)
    flat = [x.reshape(2, tokens, 8) for x in (query, key, value, expected)]
    found = jax.jit(transformer.attend, static_argnums=4)(*flat[:3], bias, 2)
    np.testing.assert_allclose(found, flat[3], atol=1e-4)


@pytest.mark.parametrize("pooling", ["cls_token", "max_tokens", "mean_tokens"])
def test_pooling_and_normalization_follow_the_model_s_files(pooling, tmp_path):
    folder = tiny_encoders.write(tmp_path / "m", "bert", pooling, normalize=pooling == "cls_token")
    embedder = text_embedder(folder)
    network, params = families.load(embedder.checkpoint)
    ids = np.array([[0, 4, 7, 5, 2]])  # Unpadded. The embedder pads them to 8.
    states = np.asarray(jax.jit(network.apply)({"params": params}, ids, np.array([5]))[-1][0])
    expected = {
        "cls_token": states[0] / np.linalg.norm(states[0]),
        "max_tokens": states.max(axis=0),
        "mean_tokens": states.mean(axis=0),
    }
    x = stream.embed(embedder, ["the soup and"]).x
    np.testing.assert_allclose(x[0], expected[pooling], atol=0.02)


def test_a_very_long_text_is_cut_and_an_empty_one_is_embedded(models):
    embedder = text_embedder(models / "bert")
    found = stream.embed(embedder, ["soup " * 32, "soup " * 32 + "goal " * 10**6, "", "\ud800"])
    np.testing.assert_array_equal(found.x[0], found.x[1])
    assert found.notes == ["  Cut to the first 34 tokens: 1"]
    assert np.isfinite(found.x).all()


def test_dinov2_crops_the_middle_and_a_vit_sees_the_whole_image(models):
    wide = np.pad(IMAGE, ((0, 0), (8, 8), (0, 0)))
    np.testing.assert_array_equal(image_embedder(models / "dinov2").prepare(wide).values, IMAGE)
    squeezed = image_embedder(models / "vit").prepare(wide).values
    assert squeezed.shape == IMAGE.shape and not squeezed[:, :2].any()


def test_a_sound_is_the_same_in_any_format_rate_and_number_of_channels(models, tmp_path):
    def write(name, rate, channels=1, hertz=440):
        tone = np.sin(2 * np.pi * hertz * np.arange(rate // 5) / rate) * np.hanning(rate // 5) / 2
        soundfile.write(tmp_path / name, np.tile(tone[:, None], channels), rate)
        return tmp_path / name

    paths = [write("a.wav", 16000), write("b.flac", 44100, 2), write("c.ogg", 22050)]
    paths += [write("d.mp3", 32000), write("other.wav", 16000, hertz=3000)]
    x = stream.embed(sound_embedder(models / "whisper"), paths).x
    distances = np.linalg.norm(x - x[0], axis=1)
    assert distances[1:4].max() < distances[4] / 2


def test_silence_an_empty_clip_and_a_long_clip_are_embedded_and_counted(models, tmp_path):
    clips = {"silent": np.zeros(800), "empty": np.zeros(0), "long": np.tile(CHIRP, 3)}
    clips["start"] = clips["long"][:32000]
    for name, samples in clips.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
    found = stream.embed(sound_embedder(models / "whisper"), [tmp_path / f"{n}.wav" for n in clips])
    assert found.notes == ["  Cut to the first 2 seconds: 1", "  Silent: 2"]
    np.testing.assert_array_equal(found.x[2], found.x[3])
    assert np.isfinite(found.x).all()


def test_images_that_differ_only_in_their_palette_do_not_share_an_embedding(models):
    images = [Image.new("P", (16, 16)) for _ in range(2)]
    images[0].putpalette([255, 0, 0])
    images[1].putpalette([0, 0, 255])
    x = stream.embed(image_embedder(models / "dinov2"), images).x
    assert np.linalg.norm(x[0] - x[1]) > 0.1


def test_the_last_blocks_can_be_made_a_stage_and_differentiated(models):
    network, params = families.load(families.find(str(models / "bert"), "text"))
    stack, ids, lengths = params["stage_0"], np.array([[0, 4, 7, 2]]), np.array([4])
    frozen = params | {"stage_0": jax.tree.map(lambda a: a[:2], stack)}
    split = network.clone(stages=(2, 1))

    def output(last):
        return split.apply({"params": frozen | {"stage_1": last}}, ids, lengths)[-1][0, 0, 0]

    last = jax.tree.map(lambda a: a[2:], stack)
    value, gradient = jax.jit(jax.value_and_grad(output))(last)
    whole = jax.jit(network.apply)({"params": params}, ids, lengths)[-1]
    assert abs(value - whole[0, 0, 0]) < 0.01
    assert np.abs(gradient["query"]["kernel"]).max() > 0


def test_weights_may_be_sharded_and_in_half_precision(models, tmp_path):
    folder = tiny_encoders.write(tmp_path / "m", "bert")
    tensors = list(load_file(folder / "model.safetensors").items())
    (folder / "model.safetensors").unlink()
    for shard, dtype in enumerate((np.float16, jnp.bfloat16)):
        part = {name: array.astype(dtype) for name, array in tensors[shard::2]}
        save_file(part, folder / f"model-0000{shard + 1}-of-00002.safetensors")
    x = stream.embed(text_embedder(folder), [TEXT]).x
    np.testing.assert_allclose(x[0], np.array(EXPECTED["bert"].split(), float), atol=0.04)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2"}, "architecture gpt2, which is not supported.*bert, roberta"),
        ({"auto_map": {"AutoModel": "code.Model"}}, "code of its own, which is never run"),
        ({"hidden_act": "relu"}, "is a bert with hidden_act=relu"),
        ({"num_hidden_layers": 4}, "damaged or incomplete .it lacks 'encoder.layer.3"),
        ({"num_attention_heads": 5}, "damaged or incomplete"),
        ({"hidden_size": 8}, "damaged or incomplete"),
    ],
)
def test_a_model_that_cannot_be_computed_is_refused(config, message, tmp_path):
    with pytest.raises(InputError, match=message):
        stream.embed(text_embedder(tiny_encoders.write(tmp_path / "m", "bert", **config)), [TEXT])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.safetensors", b"cut short", "damaged or incomplete"),
        ("config.json", b"{", "damaged or incomplete"),
        ("tokenizer.json", b"{}", "damaged or incomplete"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("config.json", None, "no config.json"),
        ("modules.json", json.dumps([{"type": "a.Dense", "path": "2"}]).encode(), "step Dense"),
    ],
)
def test_a_damaged_or_missing_file_of_a_model_is_named(file, content, message, tmp_path):
    folder = tiny_encoders.write(tmp_path / "m", "bert")
    (folder / file).unlink(missing_ok=True)
    if content:
        (folder / file).write_bytes(content)
    with pytest.raises(InputError, match=message):
        stream.embed(text_embedder(folder), [TEXT])


def test_pickled_weights_are_never_loaded(tmp_path):
    folder = tiny_encoders.write(tmp_path / "m", "bert")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"Pickled weights.*never loaded"):
        stream.embed(text_embedder(folder), [TEXT])


def test_a_folder_that_changed_or_went_away_since_training_is_refused(tmp_path):
    embedder = text_embedder(tiny_encoders.write(tmp_path / "m", "bert"))
    tiny_encoders.write(tmp_path / "m", "bert", layer_norm_eps=1.0)
    with pytest.raises(InputError, match="have changed since the model was trained"):
        stream.embed(embedder, [TEXT])
    gone = dataclasses.replace(embedder.checkpoint, name=str(tmp_path / "gone"))
    with pytest.raises(InputError, match="which is not there"):
        stream.embed(dataclasses.replace(embedder, checkpoint=gone), [TEXT])


@pytest.mark.parametrize(
    ("texts", "english"),
    [
        (["Where is my new card?", "The parcel came late and was broken", "thanks"], True),
        (["Wo ist meine neue Karte?", "Das Paket kam in zwei Teilen an"], False),
        (
            ["Het pakket is te laat en de doos was kapot", "Waar blijft mijn nieuwe kaart nu?"],
            False,
        ),
        (["我的新卡在哪里", "荷物が遅れて届きました"], False),
        (["Where is my new card?"] * 4 + ["El paquete llegó tarde y estaba roto"], False),
    ],
)
def test_english_is_told_from_other_languages(texts, english):
    assert language.is_english(texts) == english
