# SPDX-License-Identifier: MIT
"""Detectors with the structure of YOLOv5s and YOLOv8n, for export with seeded weights."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

CLASSES = 80
STRIDES = (8, 16, 32)

Stage = Callable[[int, int, int, bool], nn.Module]


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.SiLU())


class Bottleneck(nn.Module):
    def __init__(self, width: int, first_size: int, adds: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(width, width, first_size), conv(width, width, 3))
        self.adds = adds

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x) if self.adds else self.body(x)


class TwoPaths(nn.Module):
    """Version 5's stage: half of the channels go round the bottlenecks."""

    def __init__(self, inputs: int, outputs: int, depth: int, adds: bool) -> None:
        super().__init__()
        half = outputs // 2
        blocks = [Bottleneck(half, 1, adds) for _ in range(depth)]
        self.long, self.short = nn.Sequential(conv(inputs, half), *blocks), conv(inputs, half)
        self.join = conv(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.long(x), self.short(x)], 1))


class EveryTap(nn.Module):
    """Version 8's stage: the result of each bottleneck is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int, adds: bool) -> None:
        super().__init__()
        self.half_width = outputs // 2
        self.enter = conv(inputs, outputs)
        self.blocks = nn.ModuleList(Bottleneck(self.half_width, 3, adds) for _ in range(depth))
        self.join = conv((2 + depth) * self.half_width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        taps = list(self.enter(x).split([self.half_width] * 2, 1))
        for block in self.blocks:
            taps.append(block(taps[-1]))
        return self.join(torch.cat(taps, 1))


class Pyramid(nn.Module):
    """The backbone and the neck, which give a map of features for each stride."""

    def __init__(self, stage: Stage, base: int, stem: int, depths: Sequence[int]) -> None:
        super().__init__()
        self.widths = small, middle, large = 4 * base, 8 * base, 16 * base
        self.stem = conv(3, base, stem, 2)
        self.levels = nn.ModuleList(
            nn.Sequential(conv(width // 2, width, 3, 2), stage(width, width, depth, True))
            for width, depth in zip([2 * base, *self.widths], depths, strict=True)
        )
        self.narrow, self.widen = conv(large, middle), conv(4 * middle, large)
        pairs = [(large, middle), (middle, small)]
        self.ups = nn.ModuleList(stage(a + b, b, 1, False) for a, b in pairs)
        self.strided = nn.ModuleList(conv(b, b, 3, 2) for _, b in pairs[::-1])
        self.downs = nn.ModuleList(stage(a + b, a, 1, False) for a, b in pairs[::-1])

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [self.stem(x)]
        for level in self.levels:
            maps.append(level(maps[-1]))
        pooled = [self.narrow(maps.pop())]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        rising = [self.widen(torch.cat(pooled, 1))]
        for up in self.ups:
            doubled = nn.functional.interpolate(rising[-1], scale_factor=2.0)
            rising.append(up(torch.cat([doubled, maps.pop()], 1)))
        falling = [rising.pop()]
        for strided, down in zip(self.strided, self.downs, strict=True):
            falling.append(down(torch.cat([strided(falling[-1]), rising.pop()], 1)))
        return falling


def cells_of(features: Tensor) -> Tensor:
    """The x and y of each cell, as height by width by 2."""
    ranges = [torch.arange(length, dtype=torch.float32) for length in features.shape[2:]]
    rows, columns = torch.meshgrid(*ranges, indexing="ij")
    return torch.stack([columns, rows], 2)


class Version5(nn.Module):
    """Gives a row for each anchor: centre, size, objectness and the scores of the classes."""

    def __init__(self) -> None:
        super().__init__()
        self.pyramid = Pyramid(TwoPaths, 32, 6, [1, 2, 3, 1])
        self.heads = nn.ModuleList(nn.Conv2d(w, 3 * (5 + CLASSES), 1) for w in self.pyramid.widths)
        self.anchors = torch.tensor([[1.0, 1.5], [2, 4], [4, 3]]).view(1, 3, 1, 1, 2)

    def forward(self, images: Tensor) -> Tensor:
        rows = []
        for head, x, stride in zip(self.heads, self.pyramid(images), STRIDES, strict=True):
            batch, _, height, width = x.shape
            y = head(x).view(batch, 3, 5 + CLASSES, height, width).permute(0, 1, 3, 4, 2)
            centre, size, scores = y.sigmoid().split([2, 2, 1 + CLASSES], 4)
            centre = (2 * centre + (cells_of(x) - 0.5)) * stride
            size = (2 * size) ** 2 * (self.anchors * stride)
            rows.append(torch.cat([centre, size, scores], 4).view(batch, -1, 5 + CLASSES))
        return torch.cat(rows, 1)

    def candidates(self, images: Tensor) -> tuple[Tensor, Tensor]:
        rows = self(images)
        return rows[..., :4], (rows[..., 5:] * rows[..., 4:5]).transpose(1, 2)


class Version8(nn.Module):
    """Gives a column for each cell: centre, size and the scores of the classes."""

    BINS = 16

    def __init__(self) -> None:
        super().__init__()
        self.pyramid = Pyramid(EveryTap, 16, 3, [1, 2, 2, 1])
        self.sides, self.classes = (
            nn.ModuleList(
                nn.Sequential(conv(width, out, 3), conv(out, out, 3), nn.Conv2d(out, out, 1))
                for width in self.pyramid.widths
            )
            for out in (4 * self.BINS, CLASSES)
        )
        self.steps = torch.arange(self.BINS, dtype=torch.float32).view(1, -1, 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        levels, cells, strides = [], [], []
        for index, x in enumerate(self.pyramid(images)):
            levels.append(torch.cat([self.sides[index](x), self.classes[index](x)], 1).flatten(2))
            cells.append(cells_of(x).view(-1, 2) + 0.5)
            strides.append(torch.full_like(cells[-1][:, 0], STRIDES[index]))
        bins, scores = torch.cat(levels, 2).split([4 * self.BINS, CLASSES], 1)
        batch = images.shape[0]
        shares = bins.view(batch, 4, self.BINS, -1).transpose(1, 2).softmax(1)
        before, after = nn.functional.conv2d(shares, self.steps).view(batch, 4, -1).chunk(2, 1)
        centres = torch.cat(cells).T + (after - before) / 2
        boxes = torch.cat([centres, before + after], 1) * torch.cat(strides)
        return torch.cat([boxes, scores.sigmoid()], 1)

    def candidates(self, images: Tensor) -> tuple[Tensor, Tensor]:
        columns = self(images)
        return columns[:, :4].transpose(1, 2), columns[:, 4:]


class Suppression(torch.autograd.Function):
    """ONNX's NonMaxSuppression. Tracing needs only a result of the right form."""

    @staticmethod
    def forward(context: object, boxes: Tensor, scores: Tensor, lowest: float) -> Tensor:
        return torch.zeros(2, 3, dtype=torch.int64)

    @staticmethod
    def symbolic(graph: torch.Graph, boxes: object, scores: object, lowest: float) -> object:
        limits = [graph.op("Constant", value_t=torch.tensor([x])) for x in (100, 0.45, lowest)]
        return graph.op("NonMaxSuppression", boxes, scores, *limits, center_point_box_i=1)


class WithSuppression(nn.Module):
    """Gives a row for each detection: image, class, box and score."""

    def __init__(self, detector: Version5 | Version8, sample: Tensor) -> None:
        super().__init__()
        self.detector = detector
        # Seeded weights have no natural threshold. This one lets some hundred boxes pass.
        self.lowest = float(detector.candidates(sample)[1].flatten().topk(500).values[-2:].mean())

    def forward(self, images: Tensor) -> Tensor:
        boxes, scores = self.detector.candidates(images)
        kept = Suppression.apply(boxes, scores, self.lowest)
        image, category, box = kept[:, 0], kept[:, 1], kept[:, 2]
        found = [kept[:, :2].float(), boxes[image, box], scores[image, category, box, None]]
        return torch.cat(found, 1)
