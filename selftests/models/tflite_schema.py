# SPDX-License-Identifier: MIT
"""As much of TFLite's schema as the tests write. selftests/zoo gives the same bytes to LiteRT."""

import re
from pathlib import Path

import flatbuffers
import numpy as np
from flatbuffers import number_types

NAMES = Path(__file__).parents[2] / "userspace/import/tflite/schema.c"
BUILTINS = re.findall(r'"([A-Z0-9_]+)"', NAMES.read_text())
TYPES = """float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128
uint64 resource variant uint32 uint16 int4""".split()  # noqa: SIM905

# Options of the second union have this added to their numbers.
MORE_OPTIONS = 256

# A table's name, its number among the options, and its fields in order. After a colon comes the
# type of a number, in NumPy's letters; in brackets, that of a vector. The rest are strings, tables
# and vectors of tables.
SCHEMA = """
Model version:I operatorCodes subgraphs description buffers _ metadata signatureDefs
OperatorCode deprecatedBuiltinCode:b customCode version:i builtinCode:i
SubGraph tensors inputs:[i] outputs:[i] operators
Operator opcodeIndex:I inputs:[i] outputs:[i] builtinOptionsType:B builtinOptions
    customOptions:[B] _ _ intermediates:[i] _ _ builtinOptions2Type:B builtinOptions2
Tensor shape:[i] type:b buffer:I name quantization isVariable:B sparsity shapeSignature:[i] _ _
    externalBuffer:I
Buffer data:[B] offset:Q size:Q
Metadata name buffer:I
SignatureDef inputs outputs signatureKey _ subgraphIndex:I
TensorMap name tensorIndex:I
QuantizationParameters _ _ scale:[f] zeroPoint:[q] detailsType:B details quantizedDimension:i
BlockwiseQuantization scales:i zeroPoints:i blockSize:i
SparsityParameters traversalOrder:[i] blockMap:[i] dimMetadata
DimensionMetadata format:b denseSize:i arraySegmentsType:B arraySegments arrayIndicesType:B
    arrayIndices
Int32Vector values:[i]
Uint16Vector values:[H]
Uint8Vector values:[B]

ModelMetadata name description version subgraphs author license
SubGraphMetadata name description inputs outputs
TensorMetadata name description _ _ processUnits _ associatedFiles
ProcessUnit optionsType:B options
Normalization mean:[f] std:[f]
AssociatedFile name description type:b

AddOptions=11 fusedActivationFunction:b
ArgMaxOptions=40 outputType:b
ArgMinOptions=57 outputType:b
BatchMatMulOptions=101 adjX:B adjY:B
BidirectionalSequenceLSTMOptions=69 fusedActivationFunction:b _ _ mergeOutputs:B timeMajor:B
BidirectionalSequenceRNNOptions=70 timeMajor:B fusedActivationFunction:b mergeOutputs:B
BucketizeOptions=115 boundaries:[f]
CallOnceOptions=103 initSubgraphIndex:i
CastOptions=37 inDataType:b outDataType:b
ConcatenationOptions=10 axis:i
Conv2DOptions=1 padding:b strideW:i strideH:i fusedActivationFunction:b _ dilationHFactor:i
Conv3DOptions=106 padding:b strideD:i strideW:i strideH:i fusedActivationFunction:b _ _
    dilationHFactor:i
CumsumOptions=102 exclusive:B reverse:B
DepthToSpaceOptions=94 blockSize:i
DepthwiseConv2DOptions=2 padding:b strideW:i strideH:i depthMultiplier:i
    fusedActivationFunction:b _ dilationHFactor:i
DivOptions=29 fusedActivationFunction:b
FakeQuantOptions=58 min:f max:f numBits:i
FullyConnectedOptions=8 fusedActivationFunction:b weightsFormat:b keepNumDims:B _ _ quantSpec:[B]
GatherOptions=23 axis:i batchDims:i
GeluOptions=116 approximate:B
IfOptions=92 thenSubgraphIndex:i elseSubgraphIndex:i
L2NormOptions=12
LSTMOptions=14 fusedActivationFunction:b cellClip:f projClip:f kernelType:b
LeakyReluOptions=75 alpha:f
LocalResponseNormalizationOptions=13 radius:i bias:f alpha:f beta:f
MirrorPadOptions=77 mode:b
MulOptions=21 fusedActivationFunction:b
OneHotOptions=61 axis:i
PackOptions=59 valuesCount:i axis:i
Pool2DOptions=5 padding:b strideW:i strideH:i filterWidth:i filterHeight:i
    fusedActivationFunction:b
RNNOptions=7 fusedActivationFunction:b
RandomOptions=114 seed:q
ReduceWindowOptions=276 reduceFunction:i
ReducerOptions=27 keepDims:B
ReshapeOptions=17 newShape:[i]
ResizeBilinearOptions=15 _ _ alignCorners:B halfPixelCenters:B
ResizeNearestNeighborOptions=74 alignCorners:B halfPixelCenters:B
ReverseSequenceOptions=87 seqDim:i
SVDFOptions=6 rank:i fusedActivationFunction:b
SequenceRNNOptions=31 timeMajor:B fusedActivationFunction:b
ShapeOptions=55 outType:b
SoftmaxOptions=9 beta:f
SpaceToDepthOptions=19 blockSize:i
SparseToDenseOptions=50
SplitOptions=35 numSplits:i
SplitVOptions=79 numSplits:i
SqueezeOptions=30 squeezeDims:[i]
StableHLOCompositeOptions=277 name decompositionSubgraphIndex:i compositeAttributes:[B]
StablehloCaseOptions=279 branchSubgraphIndices:[i]
StablehloGatherOptions=272 offsetDims:[q] collapsedSliceDims:[q] startIndexMap:[q]
    indexVectorDim:q sliceSizes:[q]
StablehloPadOptions=266 edgePaddingLow:[q] edgePaddingHigh:[q] interiorPadding:[q]
StablehloReduceWindowOptions=269 windowDimensions:[q] windowStrides:[q] baseDilations:[q]
    windowDilations:[q] padding:[q] bodySubgraphIndex:i
StablehloScatterOptions=263 _ updateWindowDims:[q] insertedWindowDims:[q]
    scatterDimsToOperandDims:[q] indexVectorDim:q _ updateComputationSubgraphIndex:i
StridedSliceOptions=32 beginMask:i endMask:i ellipsisMask:i newAxisMask:i shrinkAxisMask:i offset:B
SubOptions=28 fusedActivationFunction:b
TransposeConvOptions=49 padding:b strideW:i strideH:i fusedActivationFunction:b
UnidirectionalSequenceLSTMOptions=71 fusedActivationFunction:b cellClip:f projClip:f timeMajor:B _
    diagonalRecurrentTensors:B
UniqueOptions=80
UnpackOptions=64 num:i axis:i
VarHandleOptions=111 container sharedName
WhileOptions=93 condSubgraphIndex:i bodySubgraphIndex:i
"""


class Table:
    """Its fields are attributes. Only those that are set get written."""

    number = 0
    layout: dict[str, tuple[int, str]] = {}

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)


def declare(line: str) -> type[Table]:
    head, *fields = line.split()
    name, _, number = head.partition("=")
    pairs = [field.partition(":")[::2] for field in fields]
    layout = {field: (slot, kind) for slot, (field, kind) in enumerate(pairs)}
    return type(name, (Table,), {"number": int(number or 0), "layout": layout})


TABLES = {kind.__name__: kind for kind in map(declare, re.split(r"\n+(?=\w)", SCHEMA.strip()))}


def table(kind: str, **fields: object) -> Table:
    return TABLES[kind](**fields)


def write(builder: flatbuffers.Builder, value: object, kind: str = "") -> int:
    """Writes what a field can point to, and gives its offset."""
    if kind:
        vector = np.asarray(value, kind[1])
        builder.Prep(16, vector.nbytes)
        return builder.CreateNumpyVector(vector)
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, Table):
        return write_table(builder, value)
    offsets = [write(builder, item) for item in value]
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return builder.EndVector()


def write_table(builder: flatbuffers.Builder, source: Table) -> int:
    fields = [(*source.layout[name], value) for name, value in vars(source).items()]
    offsets = {slot: write(builder, value, kind) for slot, kind, value in fields if len(kind) != 1}
    builder.StartObject(max((slot + 1 for slot, _, _ in fields), default=0))
    for slot, kind, value in fields:
        if slot in offsets:
            builder.PrependUOffsetTRelative(offsets[slot])
        else:
            flags = getattr(number_types, f"{np.dtype(kind).name.title()}Flags")
            builder.Prepend(flags, flags.py_type(value))
        builder.Slot(slot)
    return builder.EndObject()


def pack(root: Table, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder(1024)
    builder.Finish(write(builder, root), identifier)
    return bytes(builder.Output())
