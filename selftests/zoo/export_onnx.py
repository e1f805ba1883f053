# SPDX-License-Identifier: MIT
"""Exports a family of models from PyTorch as ONNX: export_onnx.py FAMILY FOLDER.

It runs in the environment of torch.txt. Where no trained weights can be had they are seeded.
"""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

import yolo

Axes = Mapping[str, Mapping[int, str]]


class Call(nn.Module):
    """A function of a model and tensors, as the module that the exporter wants."""

    def __init__(self, model: nn.Module, function: Callable[..., object]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *inputs: Tensor) -> object:
        return self.function(self.model, *inputs)


def write(
    path: Path,
    model: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    axes: Axes | None = None,
) -> None:
    partial = path.with_suffix(".part")
    torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        partial,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes=axes,
        opset_version=17,
    )
    partial.replace(path.with_suffix(".onnx"))


def settle(model: nn.Module, sample: Tensor) -> nn.Module:
    """Fits the batch norms to `sample`, so that seeded weights keep the signal's size."""
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            module.momentum = 1.0
    model.train()(sample)
    return model.eval()


def pretrained(kind: str, name: str, **options: object) -> nn.Module:
    import transformers

    return getattr(transformers, kind).from_pretrained(name, **options)


def vit(folder: Path) -> None:
    model = pretrained("ViTForImageClassification", "google/vit-base-patch16-224")
    call = Call(model, lambda net, pixels: net(pixels).logits)
    inputs = {"pixels": torch.randn(1, 3, 224, 224)}
    write(folder / "vit", call, inputs, ["logits"], {"pixels": {0: "batch"}})


def detr(folder: Path) -> None:
    name = "facebook/detr-resnet-50"
    model = pretrained("DetrForObjectDetection", name, use_pretrained_backbone=False)
    call = Call(model, lambda net, pixels, mask: net(pixels, mask, return_dict=False)[:2])
    inputs = {"pixels": torch.randn(1, 3, 96, 128), "mask": torch.ones(1, 96, 128).long()}
    axes = {"pixels": {2: "height", 3: "width"}, "mask": {1: "height", 2: "width"}}
    write(folder / "detr", call, inputs, ["logits", "boxes"], axes)


def distilbert(folder: Path) -> None:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = pretrained("DistilBertForSequenceClassification", name, attn_implementation="eager")
    call = Call(model, lambda net, tokens, mask: net(tokens, mask).logits)
    inputs = {"tokens": torch.ones(2, 8).long(), "mask": torch.ones(2, 8).long()}
    axes = dict.fromkeys(inputs, {0: "batch", 1: "length"})
    write(folder / "distilbert", call, inputs, ["logits"], axes)


def grouped(tensors: Sequence[Tensor], size: int) -> tuple[Sequence[Tensor], ...]:
    return tuple(tensors[start : start + size] for start in range(0, len(tensors), size))


def gpt2(folder: Path) -> None:
    def step(net: nn.Module, tokens: Tensor, mask: Tensor, *past: Tensor) -> list[Tensor]:
        result = net(tokens, grouped(past, 2), mask)
        return [result.logits, *(tensor for pair in result.past_key_values for tensor in pair)]

    model = pretrained("GPT2LMHeadModel", "openai-community/gpt2", attn_implementation="eager")
    past = {f"past{index}": torch.zeros(1, 12, 3, 64) for index in range(24)}
    inputs = {"tokens": torch.ones(1, 2).long(), "mask": torch.ones(1, 5).long(), **past}
    axes = {"tokens": {1: "new"}, "mask": {1: "all"}, **dict.fromkeys(past, {2: "old"})}
    outputs = ["logits", *(name.replace("past", "present") for name in past)]
    write(folder / "gpt2", Call(model, step), inputs, outputs, axes)


def whisper(folder: Path) -> None:
    def decode(net: nn.Module, tokens: Tensor, speech: Tensor) -> Tensor:
        return net.proj_out(net.model.decoder(tokens, None, speech, use_cache=False)[0])

    model = pretrained("WhisperForConditionalGeneration", "openai/whisper-tiny")
    encode = Call(model.model.encoder, lambda net, mel: net(mel)[0])
    write(folder / "whisper_encoder", encode, {"mel": torch.randn(1, 80, 3000)}, ["speech"])
    inputs = {"tokens": torch.ones(1, 4).long(), "speech": torch.randn(1, 1500, 384)}
    axes = {"tokens": {1: "length"}}
    write(folder / "whisper_decoder", Call(model, decode), inputs, ["logits"], axes)


def detectors(folder: Path) -> None:
    inputs = {"images": torch.rand(1, 3, 640, 640)}
    axes = {"images": {0: "batch", 2: "height", 3: "width"}}
    for name, kind in [("yolov5", yolo.Version5), ("yolov8", yolo.Version8)]:
        detector = settle(kind(), inputs["images"])
        whole = yolo.WithSuppression(detector, inputs["images"])
        for form, model in [(name, detector), (f"{name}_nms", whole)]:
            write(folder / form, model, inputs, ["found"])
            small = {"images": inputs["images"][..., :64, :96]}
            write(folder / f"{form}_dynamic", model, small, ["found"], axes)


def mask_rcnn(folder: Path) -> None:
    import torchvision

    sizes = {"min_size": 320, "max_size": 640, "box_detections_per_img": 20}
    model = torchvision.models.detection.maskrcnn_resnet50_fpn(weights_backbone=None, **sizes)
    model.rpn._post_nms_top_n["testing"] = 300
    model.roi_heads.score_thresh = 0.0
    # As after training, a block adds little to its input. Else rounding errors would multiply.
    for name, weight in model.backbone.named_parameters():
        if name.endswith("bn3.weight"):
            weight.fill_(0.2)
    inputs = {"image": torch.rand(3, 240, 320)}
    settle(model.backbone, model.transform([inputs["image"]])[0].tensors)
    names = ["boxes", "labels", "scores", "masks"]
    call = Call(model, lambda net, image: list(map(net([image])[0].get, names)))
    write(folder / "mask_rcnn", call, inputs, names, {"image": {1: "height", 2: "width"}})


def video(folder: Path) -> None:
    import torchvision

    net = torchvision.models.video.r3d_18()
    net.stem.append(nn.MaxPool3d((1, 3, 3), 1, (0, 1, 1)))
    inputs = {"clip": torch.randn(1, 3, 8, 112, 112)}
    write(folder / "video", settle(net, inputs["clip"]), inputs, ["logits"])


def generators(folder: Path) -> None:
    """One that makes an image of noise, as DCGAN's, and one that changes one, as CycleGAN's."""

    def normed(layer: nn.Module) -> list[nn.Module]:
        return [layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU()]

    layers = []
    for inputs, outputs in [(100, 512), (512, 256), (256, 128), (128, 64)]:
        window = (4, 1, 0) if inputs == 100 else (4, 2, 1)
        layers += [nn.ConvTranspose2d(inputs, outputs, *window), nn.BatchNorm2d(outputs), nn.ReLU()]
    net = nn.Sequential(*layers, nn.ConvTranspose2d(64, 3, 4, 2, 1), nn.Tanh())
    noise = torch.randn(8, 100, 1, 1)
    write(folder / "dcgan", settle(net, noise), {"noise": noise}, ["image"], {"noise": {0: "n"}})

    layers = [nn.ReflectionPad2d(3), *normed(nn.Conv2d(3, 64, 7))]
    layers += normed(nn.Conv2d(64, 128, 3, 2, 1)) + normed(nn.Conv2d(128, 256, 3, 2, 1))
    for _ in range(6):
        convs = [nn.Conv2d(256, 256, 3, padding=1, padding_mode="reflect") for _ in range(2)]
        body = nn.Sequential(*normed(convs[0]), *normed(convs[1])[:2])
        layers.append(Call(body, lambda block, x: x + block(x)))
    for width in [256, 128]:
        layers += normed(nn.ConvTranspose2d(width, width // 2, 3, 2, 1, 1))
    net = nn.Sequential(*layers, nn.ReflectionPad2d(3), nn.Conv2d(64, 3, 7), nn.Tanh())
    write(folder / "cyclegan", net, {"source": torch.randn(1, 3, 128, 128)}, ["image"])


def recurrent(folder: Path) -> None:
    for name, kind in [("lstm", nn.LSTM), ("gru", nn.GRU)]:
        call = Call(kind(80, 256, 2, bidirectional=True), lambda net, frames: net(frames)[0])
        inputs = {"frames": torch.randn(4, 1, 80)}
        write(folder / name, call, inputs, ["states"], {"frames": {0: "steps", 1: "batch"}})


FAMILIES = [
    *[vit, detr, distilbert, gpt2, whisper],
    *[detectors, mask_rcnn, video, generators, recurrent],
]


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with torch.no_grad():
        {family.__name__: family for family in FAMILIES}[sys.argv[1]](Path(sys.argv[2]))


if __name__ == "__main__":
    main()
