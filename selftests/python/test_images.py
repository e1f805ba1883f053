# SPDX-License-Identifier: MIT
"""Images: how Python's arrays, files and options reach the library."""

import ctypes
import errno
import gc
import io
import os
import pickle

import cv2
import numpy as np
import onnx.parser
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import triga
from triga import Image, Preprocess


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def padded(array, gap=5):
    wide = np.full((len(array), array.shape[1] + gap, *array.shape[2:]), 77, np.uint8)
    wide[:, :-gap] = array
    return wide[:, :-gap]


def close_to(ours, theirs, levels=2):
    assert ours.shape == theirs.shape
    assert_allclose(ours.astype(float), theirs.astype(float), atol=levels)


def video(*shape):
    """Within the limited range, outside which OpenCV clips differently."""
    return noise(*shape).clip(16, 235)


RGB = noise(12, 20, 3)
OPENCV_FORMS = {
    "bgr": ((12, 20, 3), cv2.COLOR_BGR2RGB),
    "bgra": ((12, 20, 4), cv2.COLOR_BGRA2RGB),
    "grey": ((12, 20), cv2.COLOR_GRAY2RGB),
    "nv12": ((18, 20), cv2.COLOR_YUV2RGB_NV12),
    "nv21": ((18, 20), cv2.COLOR_YUV2RGB_NV21),
    "i420": ((18, 20), cv2.COLOR_YUV2RGB_I420),
    "yv12": ((18, 20), cv2.COLOR_YUV2RGB_YV12),
    "yuyv": ((12, 20, 2), cv2.COLOR_YUV2RGB_YUYV),
    "uyvy": ((12, 20, 2), cv2.COLOR_YUV2RGB_UYVY),
}


@pytest.mark.parametrize("name", OPENCV_FORMS)
def test_opencvs_arrays(name):
    shape, code = OPENCV_FORMS[name]
    data = video(*shape)
    for image in (
        Image(data, name),
        Image(padded(data), name),
        Image(np.asfortranarray(data), name),
        Image(data.tobytes(), name, 20, 12),
        Image(ctypes.create_string_buffer(data.tobytes()), name, 20, 12),
        pickle.loads(pickle.dumps(Image(padded(data), name))),
        Image(data, Image(data, name).fourcc),
        Image.from_planes([padded(plane) for plane in Image(data, name).planes], name),
    ):
        assert (image.format, image.size) == (name, (20, 12))
        close_to(image.to_array(), cv2.cvtColor(data, code))
        assert_array_equal(image, data)


def test_padded_rows_are_not_copied_and_are_kept_alive():
    array = padded(RGB)
    image = Image(array)
    array[:] = 255 - RGB
    assert image.strides == (75,)
    del array
    gc.collect()
    assert_array_equal(image.to_array(), 255 - RGB)


def test_a_buffer_cannot_shrink_under_an_image():
    data = bytearray(RGB)
    image = Image(data, "rgb", 20, 12)
    with pytest.raises(BufferError):
        data.clear()
    assert_array_equal(image, RGB)


@pytest.mark.parametrize("name", triga._formats.PLANES)
@pytest.mark.parametrize("stride", [None, 160, 161])
def test_the_planes_are_where_the_library_reads_them(name, stride):
    image = Image(noise(6000), name, 33, 17, stride=stride, offset=3)
    apart = Image.from_planes([plane.copy() for plane in image.planes], name, 33, 17)
    assert_array_equal(apart.to_array(), image.to_array())


@pytest.mark.parametrize("name", ["rgb", "nv12", "i420", "yuyv", "uyvy"])
@pytest.mark.parametrize("encoding", ["bt601", "bt709_full"])
def test_a_new_image_is_black(name, encoding):
    assert not Image.new(name, 5, 3, encoding=encoding).to_array().any()


def test_encodings():
    y, u, v = 120, 90, 200
    data = np.uint8([[y, y], [y, y], [u, v]])
    for name, (red, blue) in {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}.items():
        for suffix, luma, gain in (("", (y - 16) * 255 / 219, 255 / 224), ("_full", y, 1)):
            pixel = Image(data, "nv12", encoding=name + suffix).to_array()[0, 0]
            expected = luma + 2 * gain * np.array([(1 - red) * (v - 128), (1 - blue) * (u - 128)])
            close_to(pixel[::2], expected, 1)


def test_crop_rotate_flip_in_that_order():
    how = Preprocess(crop=(2, 1, 9, 6), rotate=90, flip="horizontal", channels="bgr")
    expected = np.rot90(RGB[1:7, 2:11], -1)[:, ::-1, ::-1]
    assert_array_equal(Image(RGB).to_array(how), expected, strict=True)
    assert_array_equal(Image(RGB).to_array(pickle.loads(pickle.dumps(how))), expected)
    assert_array_equal(Image(RGB).to_array(Preprocess(flip="vertical")), RGB[::-1])
    assert_array_equal(Image(RGB).to_array(Preprocess(flip="both")), RGB[::-1, ::-1])


@pytest.mark.parametrize("name", ["linear", "nearest", "cubic", "area"])
def test_opencvs_samplings(name):
    expected = cv2.resize(RGB, (7, 5), interpolation=getattr(cv2, f"INTER_{name.upper()}"))
    close_to(Image(RGB).to_array(Preprocess(sampling=name), size=(7, 5)), expected)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [("smooth_linear", "BILINEAR"), ("smooth_cubic", "BICUBIC"), ("centre", "NEAREST")],
)
def test_pillows_samplings(name, theirs):
    picture = PIL.Image.fromarray(RGB)
    expected = np.asarray(picture.resize((7, 5), getattr(PIL.Image, theirs)))
    close_to(Image(picture).to_array(Preprocess(sampling=name, size=(7, 5))), expected)


@pytest.mark.parametrize(("fit", "top"), [("letterbox", 4), ("corner", 0)])
def test_a_letterbox_and_the_way_back(fit, top):
    how = Preprocess(fit=fit, fill=(1, 2, 3), size=(20, 20))
    ours, mapping = Image(RGB).to_array(how, return_mapping=True)
    expected = np.full((20, 20, 3), (1, 2, 3), np.uint8)
    expected[top : top + 12] = RGB
    assert_array_equal(ours, expected)
    assert_allclose(mapping.to_source.apply([3, top + 5]), [3, 5])
    assert (mapping.source, mapping.width, mapping.height) == ((0, 0, 20, 12), 20, 20)


@pytest.mark.parametrize(
    ("border", "theirs"), [("fill", cv2.BORDER_CONSTANT), ("edge", cv2.BORDER_REPLICATE)]
)
def test_a_warp(border, theirs):
    warp = np.array([[1, 0.25, -2], [0, 1, 1.5]])
    expected = cv2.warpAffine(RGB, warp, (20, 12), borderMode=theirs, borderValue=(9, 9, 9))
    close_to(Image(RGB).to_array(Preprocess(warp=warp, border=border, fill=9)), expected)


@pytest.mark.parametrize("kernels", ["", "avx2", "portable"])
@pytest.mark.parametrize("rotate", [0, 90, 180])
def test_a_warp_midway_between_pixels(rotate, kernels, monkeypatch):
    monkeypatch.setenv("TRIGA_CPU_KERNELS", kernels)
    picture, warp = np.rot90(RGB[1:9, 3:14], -rotate // 90).copy(), np.diag([2.0, 2, 1])
    back = (0.5, 0, 0.25, 0, 0.5, 0.25)  # Pillow has the pixels' edges at whole numbers
    expected = PIL.Image.fromarray(picture).transform((24, 24), PIL.Image.AFFINE, back)
    how = Preprocess(crop=(3, 1, 11, 8), rotate=rotate, warp=warp, sampling="nearest")
    assert_array_equal(Image(RGB).to_array(how, size=(24, 24)), expected)
    net = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (uint8[24, 24, 3] x) => (uint8[24, 24, 3] y) {y = Identity(x)}""")
    session = triga.InferenceSession(triga.Model(net).attach(Image(RGB), how))
    assert_array_equal(session.run(None, {"x": Image(RGB)})[0], expected)


@pytest.mark.parametrize("dtype", [None, np.float16, np.float64, np.int8])
@pytest.mark.parametrize("layout", ["hwc", "chw", "nhwc", "nchw", "nc4hw4"])
def test_layouts_and_types(layout, dtype):
    how = Preprocess(mean=np.float32([128, 120, 110]), scale=0.5)
    hwc = (RGB - np.array([128, 120, 110])) / 2
    chw, blocks = hwc.transpose(2, 0, 1), np.pad(hwc, [(0, 0), (0, 0), (0, 1)])[None, None]
    expected = {"hwc": hwc, "chw": chw, "nhwc": hwc[None], "nchw": chw[None], "nc4hw4": blocks}
    ours = Image(RGB).to_array(how, layout=layout, dtype=dtype)
    assert ours.dtype == (dtype or np.float32)
    close_to(ours, expected[layout], 0.5 if dtype == np.int8 else 0)
    out = np.ones_like(ours)
    assert Image(RGB).to_array(how, layout=layout, out=out) is out
    assert_array_equal(out, ours)


def test_convert():
    canvas = np.zeros((14, 30, 4), np.uint8)
    out = Image(canvas[1:13, 5:25], "bgra")
    assert Image(RGB).convert(out=out) is out
    expected = np.pad(cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA), [(1, 1), (5, 5), (0, 0)])
    assert_array_equal(canvas, expected)
    pixels = np.asarray(Image(RGB).convert("grey", Preprocess(rotate=270)))
    gc.collect()
    close_to(pixels, np.rot90(cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)), 1)


def test_files(tmp_path):
    Image(RGB[..., ::-1], "bgr").save(tmp_path / "ours.png")
    assert_array_equal(PIL.Image.open(tmp_path / "ours.png"), RGB)
    assert_array_equal(Image.open(tmp_path / "ours.png"), RGB)
    jpeg = io.BytesIO()
    PIL.Image.fromarray(RGB).save(jpeg, "jpeg", subsampling=0)
    close_to(np.asarray(Image.decode(jpeg.getbuffer())), np.asarray(PIL.Image.open(jpeg)))
    with pytest.raises(FileNotFoundError, match="absent.png"):
        Image.open(tmp_path / "absent.png")
    with pytest.raises(ValueError) as caught:
        Image.decode(b"no picture here")
    assert caught.value.errno == errno.ENOEXEC


def file_with(data):
    file = open(os.memfd_create("plane"), "wb", buffering=0)  # noqa: SIM115
    file.write(data)
    return file


def test_dmabufs_outlive_the_callers_fds():
    data, before = video(18, 20), os.listdir("/proc/self/fd")
    gaps = np.pad(data, [(0, 0), (0, 12)])
    with file_with(data) as whole, file_with(gaps[:12]) as y, file_with(gaps[10:]) as uv:
        planes = [triga.Plane(y, stride=32), triga.Plane(uv.fileno(), 64, 32)]
        images = [Image.from_dmabuf(x, "nv12", 20, 12) for x in (whole, planes)]
    while images:
        close_to(images.pop().to_array(), cv2.cvtColor(data, cv2.COLOR_YUV2RGB_NV12))
    assert os.listdir("/proc/self/fd") == before


def test_a_dmabufs_fence_and_modifier():
    fence = os.eventfd(0)
    with file_with(RGB) as file:
        image = Image.from_dmabuf(file, "rgb", 20, 12, fence=fence, fence_timeout=0)
        with pytest.raises(NotImplementedError, match="modifier is 0x0100000000000001"):
            Image.from_dmabuf(file, "rgb", 20, 12, modifier=2**56 + 1)
    with pytest.raises(TimeoutError):
        image.to_array()
    os.eventfd_write(fence, 1)
    os.close(fence)
    assert_array_equal(image.to_array(), RGB)


class LikeTorch:
    def __dlpack__(self, **keywords):
        return RGB.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return RGB.__dlpack_device__()

    def mode(self):
        """The commonest value."""


def test_only_pillows_mode_tells_of_pixels(tmp_path):
    RGB.tofile(tmp_path / "pixels")
    mapped = np.memmap(tmp_path / "pixels", np.uint8, "r", shape=RGB.shape)
    assert_array_equal(Image(mapped).to_array(), RGB)
    assert_array_equal(Image(LikeTorch()).to_array(), RGB)
    assert_array_equal(Image(PIL.Image.fromarray(RGB), "bgr").to_array(), RGB[..., ::-1])
    assert_array_equal(Image(PIL.Image.fromarray(RGB).convert("RGBX"), "rgbx").to_array(), RGB)


BAD_CALLS = {
    "mode L, which is not rgb": lambda: Image(PIL.Image.new("L", (6, 4)), "rgb"),
    "mode P; convert": lambda: Image(PIL.Image.new("P", (6, 4)), "rgb"),
    "mode CMYK": lambda: Image(PIL.Image.new("CMYK", (6, 4)), "rgba"),
    "not PIL.Image.Image": lambda: triga.ImageInput(PIL.Image.new("RGB", (6, 4))),
    "uint8 pixels, not float32": lambda: Image(RGB.astype(np.float32)),
    "needs a format": lambda: Image(noise(4, 4, 2)),
    "needs a width and a height": lambda: Image(b"abc", "rgb"),
    "mode P": lambda: Image(PIL.Image.new("P", (4, 4))),
    "abacus": lambda: Image(RGB, "abacus"),
    "fourcc 0x00000007": lambda: Image(RGB, 7),
    r"in rgba it is \[rows, columns, 4\]": lambda: Image(RGB, "rgba"),
    "needs 12 rows of 63 bytes": lambda: Image(padded(RGB), "rgb", 21, 12),
    "needs 26 rows of 34 bytes": lambda: Image(noise(26, 33), "nv21", 33, 17),
    "plane 1.*but": lambda: Image(bytes(48 * 25), "nv21", 33, 17, stride=48),
    "stride and offset need flat data": lambda: Image(RGB, stride=64),
    "width must be from 1": lambda: Image(bytes(3), "rgb", 2**32 + 1, 1),
    "planes has 1 items, but nv12 has 2": lambda: Image.from_planes([noise(4, 4)], "nv12"),
    "cannot use fd 9999": lambda: Image.from_dmabuf(9999, "rgb", 1, 1),
    "out is read-only": lambda: Image(RGB).convert(out=Image(RGB.tobytes(), "rgb", 20, 12)),
    "without dense rows": lambda: Image(RGB).convert(out=Image(RGB.copy()[..., ::-1])),
    "overlaps the source": lambda: Image(RGB).to_array(out=RGB),
    "bgr is asked for": lambda: Image(RGB).convert("bgr", out=Image(RGB.copy())),
    "contiguous and writable": lambda: Image(RGB).to_array(out=padded(RGB)),
    "in hwc has 20 channels": lambda: Image(RGB).to_array(out=noise(3, 12, 20)),
    "the layout nchw is": lambda: Image(RGB).to_array(layout="nchw", out=noise(2, 3, 4, 4)),
    "array of complex64": lambda: Image(RGB).to_array(dtype=np.complex64),
    "array of >f4": lambda: Image(RGB).to_array(dtype=">f4"),
    "but preprocess has": lambda: Image(RGB).to_array(Preprocess(size=(2, 2)), size=(3, 3)),
    "mean has 3 numbers for 1 channels": lambda: Image(RGB).to_array(
        Preprocess(mean=(1, 2, 3), channels="grey")
    ),
    "rotate must be 0, 90": lambda: Preprocess(rotate=45),
    "scale must not be 0": lambda: Preprocess(scale=(1, 0, 1)),
    "mean must be finite": lambda: Preprocess(mean=float("nan")),
    "is empty": lambda: Preprocess(crop=(0, 0, 0, 0)),
    "crop: x must be from 0": lambda: Preprocess(crop=(-1, 0, 2, 2)),
    "fit must be one of stretch, crop": lambda: Preprocess(fit="pad"),
}


@pytest.mark.parametrize("words", BAD_CALLS)
def test_a_bad_argument(words):
    with pytest.raises(triga.Error, match=words):
        BAD_CALLS[words]()
