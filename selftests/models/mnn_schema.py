# SPDX-License-Identifier: MIT
"""As much of MNN's schema as the tests write, under MNN's own names."""


def numbered(text: str) -> dict[str, int]:
    """Each word has the number after the last, unless it is NAME=NUMBER."""
    numbers, number = {}, -1
    for word in text.split():
        name, _, stated = word.partition("=")
        numbers[name] = number = int(stated or number + 1)
    return numbers


OPS = """
    ArgMax=2 InstanceNorm=4 BatchToSpaceND BinaryOp=7 Cast=9 Concat Const Convolution
    ConvolutionDepthwise Crop CropAndResize Deconvolution=17 DeconvolutionDepthwise Dequantize
    DetectionOutput Eltwise=22 ELU Unique ExpandDims=26 Fill Flatten Im2Col Gather GatherV2
    InnerProduct=33 Input Interp LRN=37 LSTM MatMul NonMaxSuppressionV2=42 Normalize Pack Padding
    Permute Pooling PReLU=49 PriorBox Range=65 Rank Reduction=68 ReLU ReLU6 Reshape=73 Resize RNN
    ROIPooling Scale Selu Shape=80 Sigmoid Size Slice SliceTf Softmax SpaceToBatchND SpatialProduct
    Col2Im Segment Squeeze StridedSlice CastLike TanH=95 Threshold=97 Tile TopKV2 Transpose UnaryOp
    Unpack Where Moments RNNSequenceGRU BatchMatMul Unsqueeze CosineSimilarity DepthToSpace
    SpaceToDepth ReverseSequence Pooling3D Convolution3D MatrixBandPart GatherND
    DetectionPostProcess UnravelIndex ScatterNd OneHot BroadcastTo Dilation2D Interp3D
    ConvertTensor=129 ArgMin LinSpace RandomUniform Reverse=142 ROIAlign RandomNormal EyeLike=147
    CumSum Det ScatterElements=151 GatherElements Svd Histogram Stft=156 Select=257 ZerosLike
    SetDiff1D=260 Identity=262 ConvTranspose3D=268 ConvInt8=513 Int8ToFloat DepthwiseConvInt8
    FloatToInt8=517 EltwiseInt8 While=600 If LayerNorm=603 GridSample
"""

PARAMETERS = """
    ArgMax=2 Axis=4 BatchNorm BinaryOp Blob CastParam Convolution2D Crop CropAndResize Dequantize
    DetectionOutput=13 Eltwise ExpandDims Flatten=17 InnerProduct=20 Input Interp LRN LSTM MatMul
    Normalize=27 PackParam Permute Pool=31 PRelu PriorBox ReductionParam=50 Relu Relu6 Reshape=55
    Resize RoiParameters Scale Selu Slice=61 SpaceBatch=63 SqueezeParam StridedSliceParam
    TensorConvertInfo TopKV2=68 Transpose UnaryOp MomentsParam RNNParam BatchMatMulParam
    QuantizedFloatParam DepthSpaceParam EltwiseInt8 ReverseSequenceParam Extra Pool3D Convolution3D
    ELU DetectionPostProcessParam OneHotParam PadParam WhileParam IfParam RandomUniform
    LayerNorm GridSample=91 CumSum=94 StftParam=99 ShapeParam=101
"""

UNARY = """
    ABS NEG FLOOR CEIL SQUARE SQRT RSQRT EXP LOG SIN COS TAN ASIN ACOS ATAN RECIPROCAL LOG1P BNLL
    ACOSH SINH ASINH ATANH SIGN ROUND COSH ERF ERFC ERFINV EXPM1 SIGMOID TANH HARDSWISH GELU
    GELU_STANDARD SILU
"""

BINARY = """
    ADD SUB MUL POW=6 REALDIV MINIMUM MAXIMUM GREATER GREATER_EQUAL LESS FLOORDIV SquaredDifference
    EQUAL LESS_EQUAL FLOORMOD MOD=19 ATAN2 LOGICALOR NOTEQUAL BITWISE_AND BITWISE_OR BITWISE_XOR
    LOGICALXOR LEFTSHIFT RIGHTSHIFT
"""

# Each has its code for the module struct, and its values.
ENUMS = {
    "op": ("i", OPS),
    "parameters": ("B", PARAMETERS),
    "unary": ("i", UNARY),
    "binary": ("i", BINARY),
    "type": (
        "i",
        "DT_FLOAT=1 DT_INT32=3 DT_UINT8 DT_INT16 DT_INT8 DT_INT64=9 DT_BOOL DT_QUINT8=12",
    ),
    "format": ("b", "NCHW NHWC NC4HW4"),
    "source": ("b", "CAFFE TENSORFLOW TFLITE ONNX TORCH"),
    "usage": ("b", "INFERENCE TRAIN INFERENCE_STATIC"),
    "padding": ("b", "CAFFE VALID SAME"),
    "fill": ("b", "CONSTANT REFLECT SYMMETRIC EDGE"),
    "pool": ("b", "MAXPOOL AVEPOOL"),
    "count": ("b", "DEFAULT INCLUDE_PADDING EXCLUDE_PADDING"),
    "eltwise": ("b", "PROD SUM MAXIMUM SUB"),
    "reduction": ("b", "SUM ASUM SUMSQ MEAN MAXIMUM MINIMUM PROD ANY ALL"),
    "grid": (
        "b",
        "NotSet AlignCorners HalfPixels PytorchHalfPixels Asymmetric TensorflowHalfPixels",
    ),
    "sample": ("b", "BILINEAR NEAREST"),
    "border": ("b", "ZEROS CLAMP"),
    "blocks": ("b", "DCR CRD"),
}

# The fields in order, as NAME:TYPE. A type is a code for the module struct (i if there is none),
# s for a string, an enum or a table; with * it is a vector. The tests never write a field _.
TABLES = {
    "Net": """bizCode:s extraTensorDescribe:*TensorDescribe _ oplists:*Op outputName:*s _
        sourceType:source tensorName:*s _ usage:usage subgraphs:*SubGraph""",
    "SubGraph": """name:s inputs:*i outputs:*i tensors:*s nodes:*Op
        extraTensorDescribe:*TensorDescribe""",
    "TensorDescribe": "_ index _ _ quantInfo:TensorQuantInfo",
    "TensorQuantInfo": "scale:f zero:f min:f max:f type:type",
    "Op": """inputIndexes:*i main_type:parameters main:union name:s outputIndexes:*i type:op
        defaultDimentionFormat:format""",
    "ArgMax": "outMaxVal topK axis",
    "Axis": "axis",
    "BatchMatMulParam": "adjX:? adjY:?",
    "BatchNorm": "channels slopeData:*f _ _ biasData:*f",
    "BinaryOp": "opType:binary _ activationType",
    "Blob": """dims:*i dataFormat:format dataType:type uint8s:*B _ int32s:*i _ float32s:*f _
        external:*q""",
    "CastParam": "_ dstT:type",
    "Convolution2D": """common:Convolution2DCommon weight:*f bias:*f quanParameter:IDSTQuan
        symmetricQuan:QuantizedFloatParam _ external:*q""",
    "Convolution2DCommon": """padX padY kernelX kernelY strideX strideY dilateX dilateY
        padMode:padding group outputCount inputCount relu:? relu6:? pads:*i outPads:*i
        hasOutputShape:?""",
    "Convolution3D": "common:Convolution3DCommon weight:*f bias:*f",
    "Convolution3DCommon": "dilates:*i strides:*i kernels:*i pads:*i _ inputCount outputCount",
    "Crop": "axis offset:*i",
    "CropAndResize": "extrapolationValue:f",
    "CumSum": "exclusive:? reverse:?",
    "DepthSpaceParam": "blockSize mode:blocks",
    "DetectionOutput": "classCount nmsThresholdold:f _ keepTopK confidenceThreshold:f",
    "DetectionPostProcessParam": """maxDetections maxClassesPerDetection _ nmsScoreThreshold:f
        iouThreshold:f numClasses _ centerSizeEncoding:*f""",
    "ELU": "alpha:f",
    "Eltwise": "type:eltwise coeff:*f",
    "Dequantize": "inputQuantizedParam:QuantizedParam _ modelFormat type:type",
    "EltwiseInt8": """_ inputQuan0:QuantizedFloatParam inputQuan1:QuantizedFloatParam
        outputQuan:QuantizedFloatParam""",
    "ExpandDims": "_ _ axis",
    "Extra": "type:s engine:s",
    "Flatten": "axis endAxis",
    "GridSample": "mode:sample paddingMode:border",
    "IDSTQuan": """buffer:*B alpha:*f type _ quantScale:f scaleIn:f scaleOut:f _ aMin readType
        _ _ weightSize index:*i""",
    "IfParam": "then_graph:s else_graph:s aliases_inputs:*StringVec aliases_outputs:*StringVec",
    "InnerProduct": "outputCount biasTerm weightSize weight:*f bias:*f",
    "Input": "dims:*i dtype:type dformat:format",
    "Interp": """widthScale:f heightScale:f outputWidth outputHeight resizeType alignCorners:?
        halfPixelCenters:? _ _ _ ctm:grid depthScale:f outputDepth""",
    "LRN": "regionType localSize alpha:f beta:f",
    "LSTM": "outputCount weightSize _ weightI:Blob weightH:Blob bias:Blob",
    "LayerNorm": "axis:*i epsilon:f gamma:*f beta:*f group _ useRMSNorm:?",
    "MatMul": "_ transposeA:? transposeB:?",
    "MomentsParam": "dim:*i",
    "Normalize": "acrossSpatial _ eps:f scale:*f",
    "OneHotParam": "_ axis",
    "PRelu": "slopeCount slope:*f",
    "PackParam": "_ axis",
    "PadParam": "mode:fill",
    "Permute": "dims:*i",
    "Pool": """padX padY isGlobal:? kernelX kernelY strideX strideY type:pool padType:padding _
        ceilModel:? pads:*i countType:count""",
    "Pool3D": "strides:*i kernels:*i pads:*i type:pool _ isGlobal:?",
    "PriorBox": """minSizes:*f maxSizes:*f aspectRatios:*f variances:*f flip:? clip:? imageWidth _
        _ stepHeight offset:f""",
    "QuantizedFloatParam": """weight:*b bias:*i scale:*f tensorScale:*f _ nbits zeroPoint:b
        outputZeroPoint:b clampMin:b clampMax:b _ outputDataType:type floatzeros:*f""",
    "QuantizedParam": "zeroPoint scale:f",
    "RandomUniform": "seed seed2 type:type low:f high:f",
    "RNNParam": "numUnits isBidirectionalRNN:? linearBeforeReset:? keepAllOutputs:?",
    "ReductionParam": "operation:reduction dim:*i _ keepDims:?",
    "Relu": "slope:f",
    "Relu6": "minValue:f maxValue:f",
    "Reshape": "dims:*i dimType:format",
    "Resize": "xScale:f yScale:f",
    "ReverseSequenceParam": "batchDim seqDim",
    "RoiParameters": "pooledWidth pooledHeight spatialScale:f samplingRatio",
    "Scale": "channels scaleData:*f biasData:*f",
    "Selu": "scale:f alpha:f",
    "ShapeParam": "hasStart:? start hasEnd:? end",
    "Slice": "axis slicePoints:*i sourceType:source",
    "SpaceBatch": "blockShape:Blob padding:Blob",
    "SqueezeParam": "squeezeDims:*i",
    "StftParam": "_ _ abs:?",
    "StridedSliceParam": "_ _ beginMask endMask ellipsisMask newAxisMask shrinkAxisMask fromType",
    "StringVec": "data:*s",
    "TensorConvertInfo": "source:format dest:format",
    "TopKV2": "_ _ largest:?",
    "Transpose": "",
    "UnaryOp": "opType:unary _ tableInt8:*b",
    "WhileParam": """cond_graph:s body_graph:s aliases_inputs:*StringVec aliases_outputs:*s
        aliases_updates:*StringVec""",
}
