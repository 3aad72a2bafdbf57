"""A camera's formats, by BT.601's own equations, and a model that shows what it was given."""

import numpy as np
import torch
from torch import nn

# Y, U and V from R, G and B in [0, 1].
TO_YUV = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
OFFSETS = np.array([16, 128, 128])


def encode(rgb, pixel_format):
    """The frame, and the RGB that it stands for."""
    if pixel_format == "rgb":
        return rgb, rgb
    yuv = (rgb / 255 @ TO_YUV.T + OFFSETS).round()
    rows = 2 if pixel_format == "nv12" else 1
    chroma = yuv[::rows, ::2, 1:]
    yuv[..., 1:] = chroma.repeat(rows, 0).repeat(2, 1)
    planes = yuv[..., 0], chroma.reshape(len(chroma), -1)
    frame = np.concatenate(planes) if pixel_format == "nv12" else np.stack(planes, -1)
    return frame.astype(np.uint8), (yuv - OFFSETS) @ np.linalg.inv(TO_YUV).T * 255


def resized(rgb, height, width):
    image = torch.from_numpy(np.float32(rgb)).permute(2, 0, 1)[None]
    return (
        nn.functional.interpolate(image, (height, width), mode="bilinear")[0]
        .permute(1, 2, 0)
        .numpy()
    )


class Probe(nn.Module):
    """A detector with a box for each value of its input, in order, whose class is that value."""

    def forward(self, image):
        levels = (image.flatten() * 255).round()
        scores = torch.linspace(1, 0.5, len(levels))
        return torch.cat([torch.ones(len(levels), 4), scores[:, None], levels[:, None]], 1)
