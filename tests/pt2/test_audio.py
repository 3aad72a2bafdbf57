"""A network behind a log-mel front end."""

import json

import numpy as np
import pytest
import torch
from transformers.audio_utils import mel_filter_bank

from tests.cli.models import sqnr_db
from tests.pt2 import programs


class Listener(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.filters = torch.tensor(mel_filter_bank(65, 16, 0, 8000, 16000)).float()
        self.layers = torch.nn.Sequential(
            torch.nn.Conv2d(1, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 8, 3)
        )

    def forward(self, sound):
        spectrum = torch.stft(sound, 128, 64, window=torch.hann_window(128), return_complex=True)
        return self.layers(torch.log(spectrum.abs().pow(2).mT @ self.filters + 1e-6)[:, None])


@pytest.mark.parametrize("target", ["pynq-z2", "pynq-z2-plus"])
def test_quiet_bins_keep_their_precision(ferrule, export, tmp_path, target):
    """The sounds are bursts of a tone, 50 dB above their noise."""
    time = torch.arange(2000) / 2000
    sounds = torch.sin(torch.arange(90, 260, 10)[:, None] * time) * torch.sin(9 * time).relu()
    sounds += programs.random(17, 2000) * 0.002
    model, sound, bundle = Listener(), sounds[8:9].clone(), tmp_path / "model.frl"
    np.save(tmp_path / "sounds.npy", torch.cat([sounds[:8], sounds[9:]]).numpy())
    options = "--target", target, "--calibrate", tmp_path / "sounds.npy"
    messages = ferrule("compile", export(model, sound), "-o", bundle, *options).stderr
    assert "a Fourier transform needs more precision" in messages
    assert sqnr_db(programs.run(ferrule, bundle, [sound])[0], model(sound).detach().numpy()) > 30
    layers = json.loads(ferrule("inspect", bundle, "--json").stdout)["layers"]
    assert sum(each["macs"] > 0 and each["on_accelerator"] for each in layers) == 2
