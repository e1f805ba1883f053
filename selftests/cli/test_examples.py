# SPDX-License-Identifier: MIT
"""The C examples, beside ONNX Runtime on what Pillow and NumPy make of the same photos."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from command import identity, node, port, write_model

EXAMPLES = Path(os.environ["TRIGA_BUILD"]).absolute() / "examples"
WIDTH, HEIGHT = 320, 240
GREEN = (0, 255, 0)


def example(name, *arguments, status=0):
    done = subprocess.run(
        [EXAMPLES / name, *arguments], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == status, done.stderr
    return done


def infer(model, names, pixels):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(model), options)
    feed = {session.get_inputs()[0].name: pixels.transpose(2, 0, 1)[None].astype(np.float32)}
    return [result[0] for result in session.run(names, feed)]


@pytest.fixture(scope="module")
def demo(pytestconfig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    files = [folder / "resnet18.onnx", folder / "photo.png"]
    subprocess.run(["make", f"DEMO={folder}", *files], cwd=pytestconfig.rootpath, check=True)
    return folder


def test_classify_sees_a_cat(demo):
    model, labels, photo = demo / "resnet18.onnx", demo / "labels.txt", demo / "photo.png"
    image = Image.open(photo).convert("RGB")
    margin = (image.width - image.height) / 2
    square = image.resize(
        (224, 224), Image.BICUBIC, (margin, 0, image.width - margin, image.height)
    )
    pixels = (np.asarray(square) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    (expected,) = infer(model, None, pixels)
    names = labels.read_text().splitlines()

    lines = example("classify", model, labels, photo).stdout.splitlines()
    scores, classes, printed = zip(*(line.split(None, 2) for line in lines), strict=True)
    classes = [int(index) for index in classes]
    assert printed[0] == "Egyptian cat"
    assert list(printed) == [names[index] for index in classes]
    assert classes == list(np.argsort(-expected)[:5])
    np.testing.assert_allclose(np.float32(scores), expected[classes], rtol=0.05, atol=1e-4)


def spot_detector():
    """UltraFace's interface. A candidate is a window, and scores by the part of it that is red."""
    side, stride = 32, 8
    tops, lefts = np.mgrid[0 : HEIGHT - side + 1 : stride, 0 : WIDTH - side + 1 : stride]
    corners = np.stack([lefts, tops, lefts + side, tops + side], -1).reshape(1, -1, 4)
    weights = {
        "redness": np.float32([128 / 255, -128 / 255, 0]).reshape(1, 3, 1, 1),
        "column": np.int64([1, -1, 1]),
        "one": np.float32([1]),
        "corners": np.float32(corners / [WIDTH, HEIGHT, WIDTH, HEIGHT]),
    }
    nodes = [
        node("Conv", ["input", "redness"], ["red"]),
        node("AveragePool", ["red"], ["parts"], kernel_shape=[side] * 2, strides=[stride] * 2),
        node("Reshape", ["parts", "column"], ["spot"]),
        node("Sub", ["one", "spot"], ["background"]),
        node("Concat", ["background", "spot"], ["scores"], axis=2),
        node("Identity", ["corners"], ["boxes"]),
    ]
    inputs = [port("input", [1, 3, HEIGHT, WIDTH])]
    return write_model(nodes, inputs, [port("scores"), port("boxes")], weights)


def stretch(pixels, axis, length):
    """Linear sampling, which unlike Pillow's does not widen when it shrinks."""
    places = (np.arange(length) + 0.5) * pixels.shape[axis] / length - 0.5
    return np.apply_along_axis(
        lambda line: np.interp(places, np.arange(len(line)), line), axis, pixels
    )


def overlap(a, b):
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def expected_faces(model, photo):
    """Rows of a score and four sides."""
    image = Image.open(photo).convert("RGB")
    size, target = np.array(image.size), np.array([WIDTH, HEIGHT])
    width, height = inner = np.rint(size * min(target / size)).astype(int)
    left, top = corner = (target - inner) // 2
    canvas = np.full((HEIGHT, WIDTH, 3), 127.0)
    scaled = stretch(stretch(np.asarray(image), 0, height), 1, width)
    canvas[top : top + height, left : left + width] = scaled
    scores, boxes = infer(model, ["scores", "boxes"], (canvas - 127) / 128)
    kept = []
    for index in np.argsort(-scores[:, 1], kind="stable"):
        if scores[index, 1] > 0.7 and all(overlap(boxes[index], boxes[k]) <= 0.3 for k in kept):
            kept.append(index)
    sides = np.clip((boxes[kept].reshape(-1, 2, 2) * target - corner) * size / inner, 0, size)
    return np.column_stack([scores[kept, 1], sides.reshape(-1, 4)])


def detect_faces(model, photo):
    """Returns the rows that it prints, which must agree with the reference and with its picture."""
    lines = example("detect_faces", model, photo, "faces.png").stdout.splitlines()
    words = [line.replace(" at", "").replace(" to", "").split() for line in lines]
    faces = np.float64(words).reshape(-1, 5)
    expected = expected_faces(model, photo)
    np.testing.assert_allclose(faces[:, 0], expected[:, 0], atol=0.005)
    np.testing.assert_allclose(faces[:, 1:], expected[:, 1:], atol=0.3)

    picture = np.asarray(Image.open("faces.png"))
    changed = (picture != np.asarray(Image.open(photo).convert("RGB"))).any(2)
    assert (picture[changed] == GREEN).all()
    y, x = np.indices(changed.shape) + 0.5
    near = np.zeros_like(changed)
    for left, top, right, bottom in faces[:, 1:]:
        depth = np.minimum.reduce([x - left, right - x, y - top, bottom - y])
        assert changed[abs(depth - 1) < 0.9].all()
        near |= abs(depth - 1) < 1.1
    assert not changed[~near].any()
    return faces


@pytest.mark.parametrize(
    ("size", "mode", "spots"),
    [
        ((640, 320), "RGB", [(96, 48, 160, 112), (400, 256, 464, 320)]),
        ((96, 120), "RGBA", [(80, 0, 96, 16), (12, 60, 28, 76), (32, 60, 48, 76)]),
        ((33, 17), "L", []),
    ],
)
def test_detect_faces_finds_painted_spots(size, mode, spots):
    image = Image.new("RGB", size, (40, 40, 90))
    for index, spot in enumerate(spots):
        image.paste((255 - 6 * index, 0, 0), spot)
    image.convert(mode).save("spots.png")
    faces = detect_faces(spot_detector(), "spots.png")
    assert sorted(map(tuple, faces[:, 1:])) == sorted(spots)


def test_detect_faces_clips_a_box_to_the_photo():
    Image.new("RGB", (WIDTH, 28), (255, 0, 0)).crop((-288, 0, 32, 28)).save("strip.png")
    assert detect_faces(spot_detector(), "strip.png").tolist() == [[0.875, 288, 0, 320, 28]]


if os.environ.get("TRIGA_SHARED"):
    SHARED = Path(os.environ["TRIGA_SHARED"]).absolute()

    def test_detect_faces_finds_the_astronaut():
        model = SHARED / "models/onnx/ultraface_rfb320.onnx"
        ((score, left, top, right, bottom),) = detect_faces(model, SHARED / "images/astronaut.png")
        assert score > 0.99
        assert 160 < left < 195 and 255 < right < 290
        assert 50 < top < 90 and 160 < bottom < 190


def test_examples_say_what_is_wrong():
    Image.new("RGB", (8, 8)).save("photo.png")
    Path("few.txt").write_text("one\n")
    model = identity([1, 3, 8, 8])
    for arguments, status, message in [
        (["classify"], 2, "MODEL LABELS PHOTO"),
        (["classify", model, "absent.txt", "photo.png"], 1, "absent.txt"),
        (["classify", model, "few.txt", "absent.png"], 1, "absent.png"),
        (["classify", model, "few.txt", "photo.png"], 1, "no label for class 128"),
        (["detect_faces"], 2, "MODEL PHOTO RESULT"),
        (["detect_faces", "absent.onnx", "photo.png", "faces.png"], 1, "absent.onnx"),
        (["detect_faces", model, "photo.png", "faces.png"], 1, "no output"),
    ]:
        assert message in example(*arguments, status=status).stderr
    assert not Path("faces.png").exists()
