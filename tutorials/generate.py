"""Continues a text: python generate.py BUNDLE DEVICE PROMPT TOKENS"""

import sys

from transformers import AutoTokenizer

import ferrule

bundle, device, prompt, count = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
model = ferrule.load(bundle, device)

tokens = tokenizer(prompt).input_ids
for position in range(len(tokens) + int(count) - 1):
    [logits] = model.run([[tokens[position]]], [[position]])
    if position == len(tokens) - 1:
        tokens.append(int(logits.argmax()))
print(tokenizer.decode(tokens))
