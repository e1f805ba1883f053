# SPDX-License-Identifier: MIT
"""Small nets that cover ncnn's layers."""

import itertools
import math

import numpy as np

from harness import floats
from ncnn_files import Case, plain, scales, tagged

VECTOR, MATRIX, IMAGE, VOLUME = (6,), (6, 5), (6, 7, 9), (6, 3, 4, 5)
BLOBS = [VECTOR, MATRIX, IMAGE, VOLUME]
FRACTIONS = np.abs(np.tanh(floats(*IMAGE))) * np.float32(0.9) + np.float32(0.05)
CONVOLUTION = Case(
    "Convolution 0=4 1=3 5=1 6=216 9=2 -23310=1,0.125 | Pooling 0=1 4=1 | Softmax",
    [IMAGE],
    [tagged(216), plain(4)],
)
CASES = [CONVOLUTION]


def add(layers: str, *inputs, weights=(), outputs: int = 1, tolerance: float = 2e-5) -> None:
    CASES.append(Case(layers, inputs, weights, outputs, tolerance))


def add_elementwise() -> None:
    for layer in [
        *["AbsVal", "BNLL", "CELU 0=0.7", "Clip 0=-0.5 1=0.25", "Clip 1=0.5", "Dropout 0=0.5"],
        *["Dropout", "ELU", "ELU 0=1.5", "Erf", "Exp", "Exp 0=2.0 1=0.5 2=1.0", "GELU", "GELU 0=1"],
        *["HardSigmoid", "HardSwish 0=0.166667 1=0.5", "Mish", "Power 0=2.0 1=3.0 2=-1.0", "ReLU"],
        *["ReLU 0=0.1", "SELU", "Shrink 0=0.2 1=0.6", "Sigmoid", "Softplus", "Swish", "TanH"],
        *["Threshold 0=0.3", "Noop", "DeepCopy", "Packing 0=1", "Cast 0=1 1=2 | Cast 0=2 1=1"],
    ]:
        add(layer, IMAGE, tolerance=1e-4)
    add("Log", FRACTIONS)
    add("Log 0=10.0 1=2.0 2=1.0", FRACTIONS)
    for operation in range(28):
        within = {25: FRACTIONS + 1, **dict.fromkeys([5, 6, 8, 12, 13, 15, 17, 26, 27], FRACTIONS)}
        add(f"UnaryOp 0={operation}", within.get(operation, floats(*IMAGE) / 3), tolerance=5e-4)
    for operation in [2, 3, 18, 19]:
        add(f"UnaryOp 0={operation}", np.arange(-8, 8, dtype=np.float32) / 4)
    for operation in range(19):
        second = FRACTIONS[::-1] + 1 if operation in (6, 9) else floats(*IMAGE, seed=3)
        add(f"BinaryOp 0={operation}", FRACTIONS * 3, second, tolerance=1e-4)
        add(f"BinaryOp 0={operation} 1=1 2=1.5", FRACTIONS * 3, tolerance=1e-4)
    for small, large in [
        *itertools.product([(1,), (6,)], BLOBS),
        *[((5,), MATRIX), ((9,), IMAGE), ((5,), VOLUME), ((6, 7), IMAGE), ((6, 3), VOLUME)],
        *[((6, 3, 4), VOLUME), ((6, 1, 1), IMAGE), ((1, 7, 9), IMAGE), ((4,), (4, 4, 4))],
    ]:
        add("BinaryOp 0=1", small, large)
        add("BinaryOp 0=1", large, small)
    for params in ["0=0", "0=1", "0=2", "0=1 -23301=3,0.5,1.0,-2.0", "0=1 1=0.5,1.0,-2.0"]:
        add(f"Eltwise {params}", IMAGE, IMAGE, IMAGE)


def add_convolutions() -> None:
    for params in [
        *["", "2=2 3=2 4=1", "4=1 14=0 15=2 16=3", "4=-233 3=2", "4=-234 3=2 13=3", "4=2 18=1.5"],
        *["9=1", "9=2 -23310=1,0.1", "9=3 10=-0.5,0.5", "9=4", "9=5", "9=6 -23310=2,0.2,0.5"],
    ]:
        add(f"Convolution 0=4 1=3 11=2 5=1 6=144 {params}", IMAGE, weights=[tagged(144), plain(4)])
    for form in ["marked floats", "halves", "bfloats", "table"]:
        weights = [tagged(45, form), plain(5)]
        add("Convolution 0=5 1=3 5=1 6=45", (1, 6, 6), weights=weights)
    add("Convolution 0=4 1=1 4=1 6=24 8=0 18=1.5", IMAGE, weights=[tagged(24)])
    add("Convolution 0=4 1=1 6=24", VECTOR, weights=[tagged(24)])
    add("Convolution 5=1 19=1 4=1", IMAGE, (4, 6, 3, 3), (4,))
    add("ConvolutionDepthWise 0=6 1=3 4=1 6=54 7=6", IMAGE, weights=[tagged(54)])
    add("ConvolutionDepthWise 0=4 1=3 6=108 7=2", IMAGE, weights=[tagged(108)])
    add("Convolution1D 0=4 1=3 3=2 4=1 15=2 6=72", MATRIX, weights=[tagged(72)])
    add("ConvolutionDepthWise1D 0=6 1=2 4=-233 6=12 7=6", MATRIX, weights=[tagged(12)])
    add("Convolution3D 0=2 1=3 11=2 21=1 4=1 24=0 17=2 23=2 6=72", VOLUME, weights=[tagged(72)])
    add("ConvolutionDepthWise3D 0=6 1=2 6=48 7=6", VOLUME, weights=[tagged(48)])
    for params in ["", "3=2 4=1 18=1 9=1", "2=2 13=3 14=1", "3=2 4=-233 20=18 21=13", "4=-233"]:
        weights = [tagged(144), plain(4)]
        add(f"Deconvolution 0=4 1=3 11=2 5=1 6=144 {params}", IMAGE, weights=weights)
    add("Deconvolution 0=4 1=3 3=2 4=-234 20=18 21=14 6=216", IMAGE, weights=[tagged(216)])
    add("Deconvolution 3=2 28=1", IMAGE, (6, 4, 3, 2))
    add("DeconvolutionDepthWise 0=6 1=4 3=2 4=1 6=96 7=6", IMAGE, weights=[tagged(96)])
    add("DeconvolutionDepthWise 0=4 1=2 3=2 6=48 7=2", IMAGE, weights=[tagged(48)])
    add("Deconvolution1D 0=4 1=3 3=2 4=1 18=1 6=72", MATRIX, weights=[tagged(72)])
    add("DeconvolutionDepthWise1D 0=4 1=3 6=36 7=2", MATRIX, weights=[tagged(36)])
    add("Deconvolution3D 0=2 1=2 3=2 18=1 20=0 6=96", VOLUME, weights=[tagged(96)])
    add("DeconvolutionDepthWise3D 0=6 1=2 6=48 7=6", VOLUME, weights=[tagged(48)])
    text, weights = "DeformableConv2D 0=4 1=3 11=2 3=2 4=1 5=1 6=144", [tagged(144), plain(4)]
    add(text, IMAGE, (12, 4, 5), weights=weights)
    add(f"{text} 9=1", IMAGE, (12, 4, 5), (6, 4, 5), weights=weights)
    add("Unfold 1=3 11=2 3=2 4=1 12=2", IMAGE)
    add("Fold 1=3 11=2 3=2 4=1 20=8 21=5", (12, 12))


def add_int8() -> None:
    four, given = scales(100, 80, 90, 120), scales(40)
    for form in ["bytes", "floats"]:
        weights = [tagged(216, form), plain(4), four, given]
        add("Convolution 0=4 1=3 4=1 5=1 6=216 8=2 9=1", IMAGE, weights=weights)
        add("InnerProduct 0=4 1=1 2=216 8=2", (6, 3, 3), weights=weights)
    weights = [tagged(36, "bytes"), four, given]
    add("ConvolutionDepthWise 0=4 1=3 6=36 7=4 8=1", (4, 6, 6), weights=weights)
    weights = [tagged(36, "bytes"), scales(90), given]
    add("ConvolutionDepthWise 0=4 1=3 6=36 7=4 8=2", (4, 6, 6), weights=weights)
    # A round scale would put sums on ties, which go to even here and away from zero in ncnn.
    middle = scales(17.0123)
    weights = [tagged(24, "bytes"), four, given, middle, tagged(16, "bytes"), four, middle]
    add("Convolution 0=4 1=1 6=24 8=102 | Convolution 0=4 1=1 6=16 8=2", IMAGE, weights=weights)
    add("Gemm 3=1 5=1 8=5 9=4 18=2", (3, 4), weights=[tagged(20, "bytes"), given])
    add("Gemm 4=1 7=4 9=3 18=2", (3, 5), weights=[tagged(12, "bytes"), four])


def add_images() -> None:
    for kind, params in itertools.product(
        ["0=0", "0=1", "0=1 6=1"],
        ["1=3 2=2", "1=3 2=2 3=1 5=1", "1=3 11=2 2=2 3=1 13=0", "1=4 2=2 5=2", "1=4 2=3 5=3"],
    ):
        add(f"Pooling {kind} {params}", (4, 8, 9))
    for kind in ["0=0", "0=1"]:
        for params in ["4=1", "7=1 8=4 18=3", "7=1 8=1", "7=1 8=-233 18=10"]:
            add(f"Pooling {kind} {params}", IMAGE)
        for params in ["1=2 2=2", "4=1", "7=1 8=3"]:
            add(f"Pooling1D {kind} {params}", MATRIX)
            add(f"Pooling3D {kind} {params}", VOLUME)
    add("Pooling 1=2 2=2 3=1 | Clip 0=-9.0", (2, 5, 5))
    for kind, params in itertools.product(
        [1, 2, 3], ["1=2.0 2=2.0", "1=1.5 2=0.5 6=1", "1=1.5 2=0.5", "3=10 4=13", "3=10 4=13 6=1"]
    ):
        add(f"Interp 0={kind} {params}", IMAGE)
    # At these lengths, float32 picks other pixels than exact arithmetic does.
    for params in ["3=44 4=46", "3=22 4=82", "1=1.7 2=3.3", "1=1.1 2=0.6"]:
        add(f"Interp 0=1 {params}", (1, 26, 14))
    add("Interp 0=2 5=1", IMAGE, (2, 14, 11))
    add('Interp 0=1 9="*(1w,2),+(0h,7)"', IMAGE, (2, 14, 9))
    add("Interp 0=1 3=3 4=4", VECTOR)
    add("Interp 0=1 2=2.0", MATRIX)
    add("Interp 0=2 2=1.5", MATRIX)
    add("Interp 0=2 3=1 4=8", MATRIX)
    for mode in [0, 1]:
        add(f"PixelShuffle 0=2 1={mode}", (12, 3, 5))
        add(f"Reorg 0=2 1={mode}", IMAGE)
        add(f"ShuffleChannel 0=2 1={mode}", IMAGE)
    for kind, outside, corners in itertools.product([1, 2, 3], [1, 2, 3], [0, 1]):
        grid = floats(4, 5, 2) / 2
        add(f"GridSample 0={kind} 1={outside} 2={corners}", IMAGE, grid, tolerance=1e-4)
    add("GridSample 3=1", IMAGE, (2, 4, 5))
    add("GridSample", VOLUME, (2, 4, 5, 3))
    region = np.array([1, 2, 12, 9], np.float32)
    add("ROIAlign 0=3 1=2 2=0.5 3=2 4=1 5=1", IMAGE, region)
    # Where bins end exactly on a pixel, the answer of ncnn depends on the CPU.
    add("ROIPooling 0=5 1=2 2=0.5", IMAGE, region)
    add("ROIPooling 0=4 1=4 2=2.0", IMAGE, region)
    add("PSROIPooling 0=3 1=2 2=0.5 3=2", (12, 7, 9), region)


def add_norms() -> None:
    for blob in BLOBS:
        statistics = [plain(12), plain(6, positive=True), plain(12)[24:]]
        add("BatchNorm 0=6 1=0.01", blob, weights=statistics)
        add("Scale 0=6 1=1", blob, weights=[plain(12)])
        add("Scale 0=-233", blob, VECTOR)
        add("PReLU 0=6", blob, weights=[plain(6)])
        add("GroupNorm 0=2 1=6", blob, weights=[plain(12)], tolerance=1e-4)
        for count in range(1, max(len(blob), 2)):
            size = math.prod(blob[-count:])
            add(f"LayerNorm 0={size} 1=1e-05", blob, weights=[plain(2 * size)], tolerance=1e-4)
            add(f"RMSNorm 0={size}", blob, weights=[plain(size)], tolerance=1e-3)
        for axis in range(-1, len(blob)):
            add(f"Softmax 0={axis} 1=1", blob)
    add("PReLU 0=1", IMAGE, weights=[plain(1)])
    add("Bias 0=6", IMAGE, weights=[plain(6)])
    add("InstanceNorm 0=6", IMAGE, weights=[plain(12)], tolerance=1e-4)
    for layer in ["InstanceNorm 0=6 2=0", "LayerNorm 0=9 2=0", "GroupNorm 0=3 1=6 3=0"]:
        add(layer, IMAGE, tolerance=1e-4)
    for layer in ["LRN", "LRN 1=4 2=0.5", "LRN 0=1 1=3 4=2.0", "LRN 0=1 1=2", "MVN", "MVN 0=1 1=1"]:
        add(layer, IMAGE, tolerance=1e-4)
    for params in ["", "0=1", "0=1 4=0", "1=1 9=1", "9=2 2=3.0"]:
        add(f"Normalize 3=6 {params}", IMAGE, weights=[plain(6)])
    add("Normalize 0=1 1=1 3=1", VECTOR, weights=[plain(1)])
    for operation in range(11):
        add(f"Reduction 0={operation} 1=0 2=0.5 -23303=1,1 5=1", FRACTIONS)
    for params in ["", "4=1", "1=0 3=0,-1 4=1 5=1", "1=0 3=0,1,2 5=1"]:
        add(f"Reduction 0=3 {params}", IMAGE)
    add("CumulativeSum 0=1", IMAGE)
    add("StatisticsPooling 0=1", IMAGE)


def add_products() -> None:
    for blob in [(30,), (5, 6), (4, 30), (2, 3, 5)]:
        weights = [tagged(120, "halves"), plain(4)]
        if blob == (5, 6):
            add("Reshape 0=6 1=5 | InnerProduct 0=4 1=1 2=120", blob, weights=weights)
        else:
            add("InnerProduct 0=4 1=1 2=120 9=1", blob, weights=weights)
    add("Gemm 0=0.5", (3, 4), (4, 5))
    add("Gemm 2=1 3=1 14=1", (4, 3), (5, 4))
    add("Gemm 11=1", (3, 1, 4), (4, 5))
    for addend in [(1,), (3,), (5,), (3, 1), (1, 5), (3, 5)]:
        add("Gemm 0=0.5 1=2.0", (3, 4), (4, 5), addend)
    for form, count in [(-1, 0), (0, 1), (1, 3), (2, 3), (3, 15), (4, 5)]:
        weights = [tagged(20), tagged(count) if count else b""]
        add(f"Gemm 3=1 5=1 6=1 7=3 8=5 9=4 10={form}", (3, 4), weights=weights)
    add("Gemm 4=1 7=3 9=4", (4, 5), weights=[tagged(12)])
    for a, b in itertools.product([(4,), (3, 4), (2, 3, 4)], [(4,), (4, 5), (2, 4, 5)]):
        add("MatMul", a, b)
    add("MatMul 0=1", (6, 2, 3, 4), (2, 5, 4))
    for equation, inputs in [("ikl,jl->ijk", [(2, 3, 4), (5, 4)]), ("ii", [(4, 4)])]:
        add(f"Einsum 0={','.join(str(ord(letter)) for letter in equation)}", *inputs)
    words = np.array([3, 0, 9, 0, 9], np.int32)
    add("Embed 0=4 1=10 2=1 3=40", words, weights=[tagged(40), plain(4)])
    add("Embed 0=4 1=10 3=40 18=2", words, weights=[tagged(40, "bytes"), scales(50)])


def add_sequences() -> None:
    for (layer, gates, biases), direction in itertools.product(
        [("RNN", 1, 1), ("GRU", 3, 4), ("LSTM", 4, 4)], [0, 1, 2]
    ):
        sides = 2 if direction == 2 else 1
        weights = [tagged(sides * count) for count in [gates * 20, biases * 4, gates * 16]]
        text = f"{layer} 0=4 1={sides * gates * 20} 2={direction}"
        states = [(sides, 4)] * (2 if layer == "LSTM" else 1)
        add(text, MATRIX, weights=weights, tolerance=1e-4)
        add(text, MATRIX, *states, weights=weights, outputs=1 + len(states), tolerance=1e-4)
    weights = [tagged(count) for count in [80, 16, 48, 12]]
    add("LSTM 0=3 1=80 3=4", MATRIX, weights=weights, tolerance=1e-4)
    same = [tagged(64), plain(8)] * 4
    add("MultiHeadAttention 0=8 1=2 2=64", (5, 8), weights=same)
    add("MultiHeadAttention 0=8 1=2 2=64 5=1 6=0.3", (5, 8), (3, 8), (5, 3), weights=same)
    weights = [part for count in [32, 24, 48] for part in [tagged(count), plain(8)]]
    inputs = [(5, 4), (7, 3), (7, 6), (2, 5, 7)]
    text = "MultiHeadAttention 0=8 1=2 2=32 3=3 4=6 5=1"
    add(text, *inputs, weights=[*weights, tagged(32), plain(4)])
    add("SDPA", (4, 5, 8), (2, 3, 8), (2, 3, 6))
    add("SDPA 5=1 6=0.4", (2, 2, 8), (2, 5, 8), (2, 5, 8), (2, 5))
    for interleaved in [0, 1]:
        add(f"RotaryEmbed 0={interleaved}", (2, 5, 8), (5, 4), (5, 4))
    for params in ["", "1=1 3=12 4=1 7=2", "1=2 2=3 4=2 5=0 7=1", "6=0 8=0"]:
        add(f"Spectrogram 0=16 {params}", (50,))
    for params, bins in [("", 16), ("1=1 4=1 7=2", 9), ("1=2 2=3 4=2 5=0 7=1", 16)]:
        add(f"InverseSpectrogram 0=16 {params}", (bins, 5, 2))


def add_movement() -> None:
    for blob in BLOBS:
        for axis in range(-1, len(blob)):
            add(f"Concat 0={axis}", blob, blob)
            add(f"Slice -23300=3,1,-233,-233 1={axis}", blob, outputs=3)
            add(f"Flip -23300=1,{axis}", blob)
        for order in range(math.factorial(len(blob))):
            add(f"Permute 0={order}", blob)
        for mode in range(3):
            add(f"Padding 0=1 1=2 2=2 3=0 4={mode} 5=1.5 7=1 8=2", blob)
        for layer in ["Flatten", "Tile 0=0 1=2", "Tile 2=2,1,3", "Reshape 0=-1 1=2"]:
            add(layer, blob)
        add("Crop 0=1 1=1 2=2 13=1 3=3 4=-233 5=2 14=-233 7=1", blob)
    add("Slice -23302=2,2,-3 1=2", IMAGE, outputs=3)
    add("Split", IMAGE, outputs=3)
    add("Padding 0=1 2=1 6=6", IMAGE, weights=[plain(6)])
    for layer in [
        *["Crop -23309=1,-4 -23310=1,-233 -23311=1,-1", "Crop 9=1,2,3 10=0,-1,2147483647"],
        *['Crop 19="1,//(0w,3)" 20="-(0h,1),0w" 21="1,2"', "GLU", "Tile 2=2,1,3,1"],
        *["Reshape 0=0 1=-1", "Reshape 0=3 1=-1 2=0", "Reshape 0=3 1=3 11=7 2=-1"],
        *['Reshape 6="-1,*(0h,2)"', 'Reshape 6="floor(/(0w,2.9)),max(0c,1),-1"'],
        *["Reshape 0=9 1=42 2=1 12=0 13=0", "Reshape 0=-1 1=1 2=6 12=0 13=1"],
        *["ExpandDims -23303=1,1", "ExpandDims -23303=1,-1"],
    ]:
        add(layer, IMAGE)
    add("Crop 0=1 1=2", IMAGE, (6, 3, 4))
    add("Crop 0=1 1=2", IMAGE, (3, 4))
    add("Noop", IMAGE, VECTOR)
    add("CopyTo 0=1 1=2 2=3", IMAGE, (2, 3, 4))
    add("CopyTo -23309=1,-4 -23311=1,2", IMAGE, (6, 7, 3))
    add("Squeeze -23303=1,1", (6, 1, 5))
    add("Squeeze 0=1 1=1", (6, 1, 1))
    add("Squeeze 0=1 1=1", (1, 1))
    add("Reshape 0=5 1=1 2=6 | Squeeze 0=1 1=1 2=1", MATRIX)
    for shift in [0, 2, -1]:
        add(f"Diag 0={shift}", VECTOR)
        add(f"Diag 0={shift}", MATRIX)
    add("MemoryData 0=3 1=2 2=4", weights=[plain(24)])
    add("MemoryData 0=3 1=2 11=2 2=4 21=0", weights=[tagged(48, "halves")])


def add_detection() -> None:
    shapes = "-23300=2,30.0,60.0 -23301=2,60.0,90.0 -23302=2,2.0,3.0 13=0.5"
    add(f"PriorBox {shapes} 9=-233 10=-233", (2, 3, 4), (3, 50, 70))
    add(f"PriorBox {shapes} 7=0 8=1 9=100 10=80 11=8.0 12=9.0", (2, 3, 4))
    add(f"PriorBox {shapes} 9=-233 10=-233 14=1", (2, 3, 4), (3, 50, 70))
    add(f"PriorBox {shapes} 8=1 9=-233 10=-233 15=1", (2, 3, 4), (3, 50, 70))
    facts = np.array([200, 260, 1.5], np.float32)
    add("Proposal 1=4 2=80 3=20", (18, 5, 6), floats(36, 5, 6) / 2, facts, outputs=2)
    random = np.random.default_rng(0)
    corners = random.uniform(0, 0.6, (40, 2))
    boxes = np.hstack([corners, corners + random.uniform(0.2, 0.4, (40, 2))])
    priors = np.stack([boxes.ravel(), np.tile([0.1, 0.1, 0.2, 0.2], 40)]).astype(np.float32)
    chances = random.dirichlet([0.5] * 4, 40).astype(np.float32).ravel()
    add("DetectionOutput 0=4 1=0.45 2=10 3=15 4=0.25", (160,), chances, priors)
    sizes = "-23304=8,1.0,1.5,2.5,2.0,10.0,14.0,23.0,27.0"
    add(f"YoloDetectionOutput 0=3 1=2 2=0.3 {sizes}", (16, 4, 5), tolerance=1e-4)
    heads = [(16, 3, 4), (16, 6, 8)]
    # ncnnoptimize writes the mask as the bits of its floats.
    mask = "-23305=4,1073741824,1077936128,0,1065353216 -23306=2,16.8,8.4"
    add(f"Yolov3DetectionOutput 0=3 1=2 2=0.5 {sizes} {mask}", *heads, tolerance=1e-4)


for family in [
    *[add_elementwise, add_convolutions, add_int8, add_images, add_norms, add_products],
    *[add_sequences, add_movement, add_detection],
]:
    family()
