"""Small transformers and recurrent steps, with seeded weights, as their libraries write them."""

import numpy as np
import torch
import transformers
from torch import nn

from tools import sequences

WORDS = 50


def _livened(module):
    """Fresh weights are too small for attention to prefer any key, and fresh norms do nothing."""
    for name, parameter in module.named_parameters():
        if parameter.dim() == 2:
            nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
        else:
            nn.init.normal_(parameter, 1.0 if name.endswith("weight") else 0.0, 0.2)
    return module.eval()


def seeded(make):
    torch.manual_seed(0)
    return _livened(make())


SIZES = {"vocab_size": WORDS, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}


def llama_config():
    return transformers.LlamaConfig(**SIZES, num_attention_heads=4, num_key_value_heads=2)


def bert():
    return transformers.BertModel(transformers.BertConfig(**SIZES, num_attention_heads=2))


def llama():
    """RMS norms, grouped queries, rotary embeddings, a causal mask and a gated MLP."""
    return transformers.LlamaModel(llama_config())


def mpnet():
    """An added bias, which depends on the length."""
    return transformers.MPNetModel(transformers.MPNetConfig(**SIZES, num_attention_heads=4))


def gpt2_decoder():
    sizes = {"n_positions": 64, "n_embd": 64, "n_layer": 2, "n_head": 2}
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=WORDS, **sizes))


def llama_decoder():
    return transformers.LlamaForCausalLM(llama_config())


class CrossAttention(nn.Module):
    """Its keys are a hundred times as many as its queries."""

    shape = (1, 1515, 32)

    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerDecoderLayer(32, 2, 48, batch_first=True)

    def forward(self, x):
        return self.layer(x[:, :15], x[:, 15:])


class Between(nn.Module):
    """A norm between two convs."""

    def __init__(self, norm, conv=nn.Conv2d, shape=(1, 8, 12, 20)):
        super().__init__()
        self.first, self.norm, self.last = conv(8, 24, 3), norm, conv(24, 8, 1)
        self.shape = shape

    def forward(self, x):
        return self.last(self.norm(self.first(x)))


class Recurrent(nn.Module):
    """One step of a cell or of a layer, whose states come after `x` and after the result."""

    def __init__(self, kind):
        super().__init__()
        self.first, self.step, self.last = nn.Linear(20, 32), kind(32, 32), nn.Linear(32, 10)
        self.is_cell = isinstance(self.step, nn.RNNCellBase)
        count = 2 if isinstance(self.step, nn.LSTM | nn.LSTMCell) else 1
        self.start = [torch.zeros((1, 32) if self.is_cell else (1, 1, 32)) for _ in range(count)]

    def forward(self, x, states):
        x, given = self.first(x), tuple(states) if len(states) == 2 else states[0]
        found = self.step(x, given) if self.is_cell else self.step(x[None], given)[1]
        found = found if len(states) == 2 else (found,)
        return self.last(found[0].reshape(1, 32)), *found

    def export(self, path):
        names = [(f"state{i}", f"next{i}") for i in range(len(self.start))]
        inputs, outputs = zip(("x", "y"), *names, strict=True)
        example = torch.zeros(1, 20), self.start
        sequences.export(self, example, path, input_names=inputs, output_names=outputs)
        return [f"{given}={found}" for given, found in names]


def ids(seed, shape):
    return np.random.default_rng(seed).integers(0, WORDS, shape)


def normal(seed, shape):
    return np.random.default_rng(seed).normal(size=shape).astype("f4")


def steps(seed, count):
    """Each step's token and position."""
    return ids(seed, (count, 1)), np.arange(count)[:, None]
