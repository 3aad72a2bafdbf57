"""Fourier transforms, complex numbers, branches, and the operators of detectors."""

import torch
import torch.nn.functional as F
import torchvision

from tests.pt2.programs import Batch, random

CORNERS = random(12, 2).sigmoid() * 8
INPUTS = {
    "sound": random(2, 100),
    "image": random(2, 4, 7, 6),
    "m": random(4, 4),
    "v": random(4),
    "boxes": torch.cat([CORNERS, CORNERS + random(12, 2, seed=1).sigmoid() * 9], 1),
    "scores": random(12),
}
WINDOW = torch.hann_window(12)


def parts(*tensors):
    return [torch.view_as_real(x.resolve_conj()) for x in tensors]


def spectrum(t, **options):
    return torch.stft(t.sound, 16, 4, 12, WINDOW, return_complex=True, **options)


def pair(t):
    return torch.complex(t.m, t.m.t()), torch.polar(t.v.abs(), t.v)


def arithmetic(t):
    a, b = pair(t)
    return parts(a + b, a - t.v, a * b, a / b, a * 2j, t.m * b, a.conj(), a.exp(), a**2, a @ a, -a)


def movement(t):
    a, b = pair(t)
    return parts(a.t()[1:], a.flatten(), torch.cat([a, b[None]]), a.sum(-1), a.mean(0), a[:, -1])


TRANSFORMS = {
    "stft": lambda t: parts(spectrum(t), spectrum(t, normalized=True, onesided=False)),
    "stft_as_it_comes": lambda t: parts(spectrum(t, center=False)),
    "stft_of_one": lambda t: parts(torch.stft(t.sound[0], 12, window=WINDOW, return_complex=True)),
    "power": lambda t: (spectrum(t).abs() ** 2, spectrum(t).real, spectrum(t).imag),
    "istft": lambda t: torch.istft(spectrum(t) * t.v[0], 16, 4, 12, WINDOW, length=97),
    "fft": lambda t: parts(torch.fft.fft(t.image), torch.fft.ifft(pair(t)[0], 7, 0, "ortho")),
    "rfft": lambda t: parts(torch.fft.rfft(t.sound, 50), torch.fft.rfft2(t.image)),
    "irfft": lambda t: (torch.fft.irfft(pair(t)[0]), torch.fft.irfftn(pair(t)[0], (3, 5))),
    "windows": lambda t: [
        t.v * window(4, periodic)
        for window in (torch.hann_window, torch.hamming_window, torch.blackman_window)
        for periodic in (False, True)
    ],
}

COMPLEX = {
    "complex_arithmetic": arithmetic,
    "complex_movement": movement,
    "angle": lambda t: (pair(t)[0].angle(), torch.atan2(t.m, t.v)),
    "view_as_complex": lambda t: torch.view_as_complex(t.image.view(-1, 2)).abs(),
}

BRANCHES = {
    "cond": lambda t: [
        torch.cond(sign * t.v.sum() > 0, lambda m, v: m @ v, lambda m, v: v.cos(), (t.m, t.v))
        for sign in (1, -1)
    ],
    "cond_of_two": lambda t: torch.cond(
        t.v[0] > 0, lambda m: (m + 1, m.sum()), lambda m: (m * 2, m.max()), (t.m,)
    ),
}


def regions(t):
    return torch.cat([(t.scores[:, None] > 0).float(), t.boxes], 1)


OTHERS = {
    "stacks": lambda t: [
        join([x, -x])
        for join in (torch.hstack, torch.vstack, torch.dstack, torch.column_stack)
        for x in (t.v, t.m)
    ],
    "cosine_similarity": lambda t: (
        F.cosine_similarity(t.m, t.v),
        F.cosine_similarity(t.m, t.m * 0),
    ),
    "weight_norm": lambda t: torch._weight_norm(t.image, t.v.view(1, 4, 1, 1), 1),
    "col2im": lambda t: F.fold(F.unfold(t.image, (2, 3), 2, 1, 2), (7, 6), (2, 3), 2, 1, 2),
    "max_unpool2d": lambda t: F.max_unpool2d(
        *F.max_pool2d(t.image, 2, return_indices=True), 2, output_size=(7, 6)
    ),
    "roi_align": lambda t: [
        torchvision.ops.roi_align(t.image, regions(t), (2, 3), 0.6, ratio, aligned)
        for ratio, aligned in ((-1, False), (-1, True), (2, True))
    ],
    "nms": lambda t: torchvision.ops.nms(t.boxes, t.scores, 0.2),
}

BATCHES = [Batch(TRANSFORMS | COMPLEX, INPUTS), Batch(BRANCHES | OTHERS, INPUTS)]
