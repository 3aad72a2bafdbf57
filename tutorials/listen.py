"""Says when someone speaks in a 16 kHz mono file: python listen.py BUNDLE DEVICE FILE.wav"""

import sys
import wave

import numpy as np

import ferrule

RATE, FRAME, CONTEXT = 16_000, 512, 64

bundle, device, path = sys.argv[1:]
model = ferrule.load(bundle, device)
window = np.zeros(CONTEXT + FRAME, np.float32)
was_speech = False

with wave.open(path) as sound:
    for index in range(sound.getnframes() // FRAME):
        # The model takes each frame after the end of the one before.
        samples = np.frombuffer(sound.readframes(FRAME), "<i2") / 32768
        window = np.concatenate([window[-CONTEXT:], samples], dtype=np.float32)
        [probability] = model.run(window[np.newaxis])
        is_speech = probability.item() > 0.5
        if is_speech != was_speech:
            print(f"{index * FRAME / RATE:5.2f} s  speech {'starts' if is_speech else 'ends'}")
        was_speech = is_speech
