"""Writes Hugging Face models with tiny random weights, and data for them."""

import json
import string
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from PIL import Image
from safetensors.numpy import save_file

WIDTH, HIDDEN, DEPTH = 16, 32, 3
ROWS, LABELED = 40, 12
SPECIAL = ("[CLS]", "[PAD]", "[SEP]", "[UNK]")
TOPICS = {
    "food": ("soup", "bread", "cheese", "apple", "salad", "rice"),
    "sport": ("goal", "match", "team", "score", "coach", "race"),
}
VOCABULARY = (
    *SPECIAL,
    *("the", "and", "of"),
    *(word for words in TOPICS.values() for word in words),
    *string.ascii_lowercase,
    *(f"##{letter}" for letter in string.ascii_lowercase),
)

_SIZES = {"hidden_size": WIDTH, "num_hidden_layers": DEPTH, "num_attention_heads": 2}
_TEXT = _SIZES | {
    "intermediate_size": HIDDEN,
    "vocab_size": len(VOCABULARY),
    "max_position_embeddings": 34,
    "pad_token_id": 1,
    "layer_norm_eps": 1e-5,
}
_IMAGE = _SIZES | {"patch_size": 4, "layer_norm_eps": 1e-6}
_CONFIGS = {
    "bert": _TEXT,
    "roberta": _TEXT,
    "mpnet": _TEXT,
    "vit": _IMAGE | {"image_size": 16, "intermediate_size": HIDDEN},
    "dinov2": _IMAGE | {"image_size": 28, "mlp_ratio": 2},
    "whisper": {
        "d_model": WIDTH,
        "encoder_layers": DEPTH,
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": HIDDEN,
        "max_source_positions": 100,
        "num_mel_bins": 20,
    },
}
_COLORS = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.25, 0.3]}
_PREPROCESSORS = {
    "vit": _COLORS | {"size": 16},
    "dinov2": _COLORS | {"do_center_crop": True, "crop_size": {"height": 16, "width": 16}},
    "whisper": {"sampling_rate": 16000, "n_fft": 400, "hop_length": 160, "feature_size": 20},
}


def _layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _blocks(prefix, attention, up, down, norms, vectors=()):
    shapes = {}
    for block in (f"{prefix}.{number}." for number in range(DEPTH)):
        for name in attention:
            shapes |= _layer(block + name, WIDTH, WIDTH)
        for name in norms:
            shapes |= _layer(block + name, WIDTH)
        shapes |= _layer(block + up, HIDDEN, WIDTH) | _layer(block + down, WIDTH, HIDDEN)
        shapes |= {block + name: (WIDTH,) for name in vectors}
    return shapes


def _shapes(family):
    """The tensors that `transformers` saves for this architecture."""
    roles, mlp = ("query", "key", "value"), ("intermediate.dense", "output.dense")
    if family == "whisper":
        attention = [f"self_attn.{role}_proj" for role in ("q", "k", "v", "out")]
        norms = ("self_attn_layer_norm", "final_layer_norm")
        shapes = _blocks("layers", attention, "fc1", "fc2", norms) | _layer("layer_norm", WIDTH)
        shapes |= _layer("conv1", WIDTH, 20, 3) | _layer("conv2", WIDTH, WIDTH, 3)
        shapes["embed_positions.weight"] = (100, WIDTH)
        return {f"model.encoder.{k}": v for k, v in shapes.items() if "k_proj.bias" not in k}
    if family in ("vit", "dinov2"):
        attention = [*(f"attention.attention.{role}" for role in roles), "attention.output.dense"]
        shapes = _layer("embeddings.patch_embeddings.projection", WIDTH, 3, 4, 4)
        shapes |= _layer("layernorm", WIDTH) | {"embeddings.cls_token": (1, 1, WIDTH)}
        shapes["embeddings.position_embeddings"] = (1, 17 if family == "vit" else 50, WIDTH)
        if family == "vit":
            norms = ("layernorm_before", "layernorm_after")
            shapes |= _blocks("encoder.layer", attention, *mlp, norms)
            return {f"vit.{name}": shape for name, shape in shapes.items()}
        scales = ("layer_scale1.lambda1", "layer_scale2.lambda1")
        parts = "mlp.fc1", "mlp.fc2", ("norm1", "norm2"), scales
        return shapes | _blocks("encoder.layer", attention, *parts)
    shapes = _layer("embeddings.LayerNorm", WIDTH) | {
        "embeddings.word_embeddings.weight": (len(VOCABULARY), WIDTH),
        "embeddings.position_embeddings.weight": (34, WIDTH),
    }
    if family == "mpnet":
        attention, norm = [f"attention.attn.{role}" for role in "qkvo"], "attention.LayerNorm"
        shapes["encoder.relative_attention_bias.weight"] = (32, 2)
    else:
        attention = [*(f"attention.self.{role}" for role in roles), "attention.output.dense"]
        norm = "attention.output.LayerNorm"
        shapes["embeddings.token_type_embeddings.weight"] = (2, WIDTH)
    return shapes | _blocks("encoder.layer", attention, *mlp, (norm, "output.LayerNorm"))


def _tensors(family):
    rng, tensors = np.random.RandomState(0), {}
    for name, shape in sorted(_shapes(family).items()):
        values = rng.normal(size=shape)
        if len(shape) == 1:
            values = 0.2 * values + (not name.endswith("bias"))
        elif "word_embeddings" not in name and "relative" not in name:
            values /= np.sqrt(np.prod(shape[1:]) if name.endswith("weight") else 4)
        tensors[name] = values.astype(np.float32)
    return tensors


def _tokenizer():
    ids = {token: number for number, token in enumerate(VOCABULARY)}
    model = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "vocab": ids}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 2]},
        "model": {"type": "WordPiece", "max_input_chars_per_word": 100, **model},
    }


def write(folder, family, pooling=None, normalize=False, **config):
    """Writes a model into `folder`. With a `pooling`, it is one of sentence-transformers."""
    files = {"config.json": {"model_type": family, **_CONFIGS[family], **config}}
    if family in _PREPROCESSORS:
        files["preprocessor_config.json"] = _PREPROCESSORS[family]
    else:
        files["tokenizer.json"] = _tokenizer()
    if pooling:
        steps = {"Transformer": "", "Pooling": "1_Pooling"}
        if normalize:
            steps["Normalize"] = "2_Normalize"
        files["modules.json"] = [
            {"type": f"sentence_transformers.models.{step}", "path": path}
            for step, path in steps.items()
        ]
        files["1_Pooling/config.json"] = {f"pooling_mode_{pooling}": True}
        files["sentence_bert_config.json"] = {"max_seq_length": 16}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    save_file(_tensors(family), folder / "model.safetensors")
    return folder


def write_hub(cache, families):
    """Fills a Hugging Face cache, as downloading would. `families` maps names to architectures."""
    for number, (name, family) in enumerate(families.items()):
        folder, commit = cache / f"models--{name.replace('/', '--')}", str(number) * 40
        write(folder / "snapshots" / commit, family, "mean_tokens" if family == "bert" else None)
        (folder / "refs").mkdir()
        (folder / "refs" / "main").write_text(commit)


def sentences(count, seed=0):
    """English texts about two topics in turn, and the topics."""
    rng, topics = np.random.default_rng(seed), np.resize(list(TOPICS), count).tolist()
    pattern = "the {} of the {} and {} {} {} {}"
    return [pattern.format(*rng.choice(TOPICS[topic], 6)) for topic in topics], topics


def photographs(count, seed=0):
    """Noisy images that are reddish and greenish in turn, and those colors."""
    x = np.random.default_rng(seed).integers(128, size=(count, 32, 40, 3), dtype=np.uint8)
    x[np.arange(count), :, :, np.arange(count) % 2] += 120
    return x, np.resize(["red", "green"], count).tolist()


def tones(count, seed=0):
    """A fifth of a second of a low and a high tone in turn, at 8 kHz, and those pitches."""
    rng, times = np.random.default_rng(seed), np.arange(1600) / 8000
    hertz = np.resize([300, 2500], count) * rng.uniform(0.95, 1.05, count)
    x = 0.5 * np.sin(2 * np.pi * hertz[:, None] * times) + rng.normal(0, 0.01, (count, 1600))
    return x, np.resize(["low", "high"], count).tolist()


def some(labels):
    """The first few labels, and None for the other rows."""
    return [label if row < LABELED else None for row, label in enumerate(labels)]


def write_table(name, texts=None, **columns):
    """Writes `sentences`, or other cells in their place, with some of their labels."""
    default, topics = sentences(ROWS)
    cells = {"text": default if texts is None else texts, **columns, "label": some(topics)}
    pd.DataFrame(cells).to_csv(name, index=False)
    return name


def write_folder(name, rows, labels, suffix):
    """Writes `photographs` or `tones`, and sorts some of them into their classes."""
    for number, (row, label) in enumerate(zip(rows, some(labels), strict=True)):
        path = Path(name, label or "unlabeled", f"{number:02}{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".wav":
            soundfile.write(path, row, 8000)
        else:
            Image.fromarray(row).save(path)
    return name
