"""Pretrained transformers and speech models, exported as their users would, and their inputs.

They are cached as the zoo's are.
"""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from tools import corpus, zoo

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WHISPER = "openai/whisper-tiny"
GPT2 = "distilbert/distilgpt2"
DETR, DETR_SIZE = "facebook/detr-resnet-50", 480

GPT2_CACHES = 12  # Keys and values, for each of six layers.
GPT2_STATES = tuple(f"past{i}=present{i}" for i in range(GPT2_CACHES))

# The voice detector takes a frame of 512 samples, after the last 64 of the frame before.
VOICE_FRAME, VOICE_CONTEXT = 512, 64


class TextEncoder(torch.nn.Module):
    """From `ids` and `mask`, whose open dimension is `seq`, to a vector for each token."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state

    def export(self, path: Path) -> None:
        example = tuple(torch.ones(1, 9, dtype=torch.long) for _ in range(2))
        shapes = ({1: "seq"}, {1: "seq"})
        export(self, example, path, input_names=["ids", "mask"], dynamic_shapes=shapes)


class DecodingStep(torch.nn.Module):
    """A language model on one token, with its cache as a list of inputs and outputs."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, token: torch.Tensor, position: torch.Tensor, past: list[torch.Tensor]
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        logits = self.model(input_ids=token, position_ids=position, past_key_values=cache).logits
        layers: Sequence[Any] = cache.layers
        return logits[:, -1], *(part for layer in layers for part in (layer.keys, layer.values))


def export_step(model: torch.nn.Module, caches: int, heads: int, features: int, path: Path) -> None:
    """Its inputs are `token`, `position` and `past0` on, whose open dimension is `past`."""
    past = [torch.zeros(1, heads, 5, features) for _ in range(caches)]
    export(
        DecodingStep(model),
        (torch.tensor([[13]]), torch.tensor([[5]]), past),
        path,
        input_names=["token", "position", *(f"past{i}" for i in range(caches))],
        output_names=["logits", *(f"present{i}" for i in range(caches))],
        dynamic_shapes=(None, None, [{2: "past"}] * caches),
    )


def export(module: torch.nn.Module, example: tuple[Any, ...], path: Path, **options: Any) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module.eval(), example, path, verbose=False, **options)


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    entry = name.replace("/", "-")
    return zoo.cached(entry, lambda folder: write(folder / "model.onnx")) / "model.onnx"


def text_encoder(name: str = MINILM) -> Path:
    def write(path: Path) -> None:
        TextEncoder(transformers.AutoModel.from_pretrained(name)).export(path)

    return _cached(name, write)


def whisper_encoder() -> Path:
    def write(path: Path) -> None:
        encoder = transformers.AutoModel.from_pretrained(WHISPER).encoder
        export(encoder, (torch.zeros(1, 80, 3000),), path, input_names=["features"])

    return _cached(WHISPER, write)


class _Detector(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.AutoModelForObjectDetection.from_pretrained(DETR)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.model(pixel_values=image)
        return found.logits, found.pred_boxes


def detr() -> Path:
    """From a square photo of `DETR_SIZE` to each query's scores and box."""
    example = (torch.zeros(1, 3, DETR_SIZE, DETR_SIZE),)
    return _cached(DETR, lambda path: export(_Detector(), example, path, input_names=["image"]))


def detr_labels() -> list[str]:
    names = transformers.AutoConfig.from_pretrained(DETR).id2label
    return [names[index] for index in range(len(names))]


def gpt2_step() -> Path:
    def write(path: Path) -> None:
        model = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
        export_step(model, GPT2_CACHES, heads=12, features=64, path=path)

    return _cached(GPT2, write)


def gpt2_logits(tokens: NDArray[np.int64]) -> NDArray[np.float32]:
    """PyTorch's, after each token of a passage."""
    with torch.no_grad():
        model = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
        return np.asarray(model(torch.from_numpy(tokens)[None]).logits[0])


def voice_detector() -> Path:
    """Silero VAD for 16 kHz, as its makers publish it: `input`, `state` and the rate `sr`."""
    return zoo.package_file("silero-vad", "silero_vad/data/silero_vad_16k_op15.onnx")


def tokenizer(name: str) -> Any:
    return transformers.AutoTokenizer.from_pretrained(name)


def sentences(part: corpus.Part, longest: int, name: str = MINILM) -> list[NDArray[np.int64]]:
    """The ids of each quotation, as [1, tokens]."""
    ids = tokenizer(name)(corpus.quotations(part), truncation=True, max_length=longest).input_ids
    return [np.array([each], np.int64) for each in ids]


def passages(part: corpus.Part, count: int, tokens: int) -> NDArray[np.int64]:
    """GPT-2's ids of consecutive stretches of the quotations, as [count, tokens]."""
    own = tokenizer(GPT2)
    ids = [each for text in corpus.quotations(part) for each in own(f"{text}\n").input_ids]
    return np.array(ids[: count * tokens], np.int64).reshape(count, tokens)


def whisper_features(part: corpus.Part) -> NDArray[np.float32]:
    """Those of each recording, which silence fills to 30 seconds, and of them all in a row."""
    sounds = corpus.recordings(part)
    extract = transformers.AutoFeatureExtractor.from_pretrained(WHISPER)
    features = extract([*sounds, np.concatenate(sounds)], sampling_rate=corpus.SAMPLE_RATE)
    return np.array(features.input_features, np.float32)


def voice_frames(sound: NDArray[np.float32]) -> NDArray[np.float32]:
    padded = np.pad(sound, (VOICE_CONTEXT, -len(sound) % VOICE_FRAME))
    frames = np.lib.stride_tricks.sliding_window_view(padded, VOICE_CONTEXT + VOICE_FRAME)
    return np.ascontiguousarray(frames[::VOICE_FRAME])
