from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

import ferrule as package
from tests.rpc.conftest import launch, native, serve, spawn  # noqa: F401
from tests.sequences import models
from tools import sequences

LONGEST_PAST = 11


@dataclass(frozen=True)
class Decoder:
    module: torch.nn.Module
    path: Path

    def compile(self, target="pynq-z2-plus", least=0):
        return package.compile(
            self.path,
            target=target,
            state=[f"past{i}=present{i}" for i in range(4)],
            dims={"past": (least, LONGEST_PAST)},
            calibrate=[models.steps(seed, LONGEST_PAST + 1) for seed in range(8)],
        )

    def logits(self, tokens):
        """From all the tokens at once, without a cache."""
        with torch.no_grad():
            return self.module(torch.from_numpy(tokens.T), use_cache=False).logits[0].numpy()


@pytest.fixture(scope="session")
def decoder_of(tmp_path_factory):
    def export(make, features):
        decoder = Decoder(models.seeded(make), tmp_path_factory.mktemp("decoder") / "step.onnx")
        sequences.export_step(decoder.module, 4, 2, features, decoder.path)
        return decoder

    return export
