"""YOLOv8n's shape, from the image to its heads' raw maps, before boxes are decoded.

The layers follow the published description of the network: 3.2 M weights and 4.4 G MACs.
"""

import torch
from torch import nn

SIZE = 640
CLASSES = 80
BOX_CHANNELS = 4 * 16  # Each side of a box is a distribution over 16 distances.


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU(),
    )


class CrossStage(nn.Module):
    """Splits its channels in two, refines one half step by step, and joins every step's result."""

    def __init__(self, inputs: int, outputs: int, steps: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.enter = conv(inputs, outputs)
        self.steps = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(steps)
        )
        self.leave = conv((2 + steps) * half, outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        parts = list(self.enter(features).chunk(2, 1))
        for step in self.steps:
            refined = step(parts[-1])
            parts.append(parts[-1] + refined if self.residual else refined)
        joined: torch.Tensor = self.leave(torch.cat(parts, 1))
        return joined


class PoolPyramid(nn.Module):
    """Joins its input with three max pools of it, each of the one before."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = conv(channels, channels // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.leave = conv(2 * channels, channels)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        parts = [self.enter(features)]
        for _ in range(3):
            parts.append(self.pool(parts[-1]))
        joined: torch.Tensor = self.leave(torch.cat(parts, 1))
        return joined


class Head(nn.Module):
    """Gives each cell's box distributions, and then its class scores."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(conv(inputs, width, 3), conv(width, width, 3), nn.Conv2d(width, width, 1))
            for width in (BOX_CHANNELS, CLASSES)
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(features) for branch in self.branches], 1)


class YoloV8Nano(nn.Module):
    """[N, 3, 640, 640] gives three maps of 144 channels: 80, 40 and 20 cells square."""

    def __init__(self) -> None:
        super().__init__()

        def stage(inputs: int, steps: int) -> nn.Sequential:
            width = 2 * inputs
            return nn.Sequential(
                conv(inputs, width, 3, 2), CrossStage(width, width, steps, residual=True)
            )

        self.fine = nn.Sequential(conv(3, 16, 3, 2), stage(16, 1), stage(32, 2))
        self.middle = stage(64, 2)
        self.coarse = nn.Sequential(stage(128, 1), PoolPyramid(256))
        self.upsample = nn.Upsample(scale_factor=2)
        self.up_to_middle = CrossStage(256 + 128, 128)
        self.up_to_fine = CrossStage(128 + 64, 64)
        self.from_fine = conv(64, 64, 3, 2)
        self.down_to_middle = CrossStage(64 + 128, 128)
        self.from_middle = conv(128, 128, 3, 2)
        self.down_to_coarse = CrossStage(128 + 256, 256)
        self.heads = nn.ModuleList(Head(width) for width in (64, 128, 256))

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.up_to_middle(torch.cat([self.upsample(coarse), middle], 1))
        fine = self.up_to_fine(torch.cat([self.upsample(middle), fine], 1))
        middle = self.down_to_middle(torch.cat([self.from_fine(fine), middle], 1))
        coarse = self.down_to_coarse(torch.cat([self.from_middle(middle), coarse], 1))
        return tuple(head(x) for head, x in zip(self.heads, (fine, middle, coarse), strict=True))
