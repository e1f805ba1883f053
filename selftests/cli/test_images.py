# SPDX-License-Identifier: MIT
"""Photos as inputs, held against Pillow."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from command import assert_mentions, assert_same, fail, identity, outputs

ANY_SIZE = ["n", "h", "w", 3]
PIXELS = np.random.default_rng(3).integers(0, 256, (23, 37, 3), np.uint8)
PHOTO = Image.fromarray(PIXELS)


def saved(image=PHOTO, name="x.png", **options):
    image.save(name, **options)
    return name


def decoded(file, *flags):
    return outputs(identity(ANY_SIZE, "u1"), "-i", file, *flags)[0][0]


def assert_near(got, image):
    np.testing.assert_allclose(got.astype(int), np.asarray(image, int), atol=1, strict=True)


def handmade_png(width, height, depth, interlace, rows):
    """An RGB file, of kinds that Pillow cannot write."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, interlace)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    return "x.png"


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_png_modes(mode):
    image = PHOTO.convert(mode)
    if mode.endswith("A"):
        image.putalpha(PHOTO.getchannel("G"))
    assert_same(decoded(saved(image)), np.asarray(image.convert("RGB")))


def test_png_with_a_small_palette_and_transparency():
    image = PHOTO.quantize(4)
    assert_same(decoded(saved(image, bits=2, transparency=1)), np.asarray(image.convert("RGB")))


def test_png_of_16_bits():
    deep = np.random.default_rng(4).integers(0, 65536, (5, 7, 3))
    file = handmade_png(7, 5, 16, 0, [row.astype(">u2") for row in deep])
    assert_same(decoded(file), np.round(deep / 257).astype(np.uint8))


def test_interlaced_png():
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    rows = [row for x, y, dx, dy in [*adam7, (0, 1, 1, 2)] for row in PIXELS[y::dy, x::dx]]
    assert_same(decoded(handmade_png(37, 23, 8, 1, rows)), PIXELS)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_jpeg_modes(mode, progressive):
    inks = Image.merge("CMYK", [*PHOTO.split(), PHOTO.convert("L")])
    file = saved(inks if mode == "CMYK" else PHOTO.convert(mode), "x.jpg", progressive=progressive)
    assert_near(decoded(file), Image.open(file).convert("RGB"))


@pytest.mark.parametrize(("name", "byte_order"), [("x.jpg", "<"), ("x.jpg", ">"), ("x.png", ">")])
def test_exif_orientations(name, byte_order):
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = byte_order
        exif.update({0x010F: "maker", 0x0112: orientation})
        upright = ImageOps.exif_transpose(Image.open(saved(PHOTO, name, exif=exif)))
        assert_near(decoded(name), upright)
        assert_near(decoded(name, "--size", "9x14"), upright.resize((9, 14), Image.BILINEAR))


def test_damaged_exif_is_ignored():
    file = saved(PHOTO, "x.jpg", exif=b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\x01")
    assert_near(decoded(file), Image.open(saved(PHOTO, "plain.jpg")))


@pytest.mark.parametrize("size", [(1, 1), (8, 8), (37, 5), (6, 23), (36, 24), (100, 41), (2, 90)])
def test_resampling(size):
    flags = (saved(), "--size", f"{size[0]}x{size[1]}")
    assert_near(decoded(*flags), PHOTO.resize(size, Image.BILINEAR))
    assert_near(decoded(*flags, "--fit", "crop"), ImageOps.fit(PHOTO, size, Image.BILINEAR))


@pytest.mark.parametrize(
    ("name", "kind"),
    [("smooth-cubic", Image.BICUBIC), ("centre", Image.NEAREST), ("area", Image.BOX)],
)
def test_other_samplings(name, kind):
    """Pillow clips between its two passes, so the picture keeps away from black and white."""
    mild = Image.fromarray(PIXELS[:21, :36] // 2 + 64)
    assert_near(
        decoded(saved(mild), "--size", "12x7", "--sampling", name), mild.resize((12, 7), kind)
    )


def test_crop_rotate_and_flip_come_in_that_order():
    flags = ["--flip", "h", "--rotate", "90", "--crop", "20x10+3+5"]
    assert_same(decoded(saved(), *flags), np.rot90(PIXELS[5:15, 3:23], -1)[:, ::-1])
    assert_same(decoded(saved(), "--flip", "v"), PIXELS[::-1])


@pytest.mark.parametrize(("fit", "top"), [("letterbox", 8), ("corner", 0)])
def test_letterbox(fit, top):
    expected = np.tile(np.uint8([1, 2, 3]), (40, 37, 1))
    expected[top : top + 23] = PIXELS
    assert_same(decoded(saved(), "--size", "37x40", "--fit", fit, "--fill", "1,2,3"), expected)


def test_four_channels_keep_alpha():
    image = PHOTO.convert("RGBA")
    image.putalpha(PHOTO.getchannel("G"))
    got = outputs(identity([1, 23, 37, 4], "u1"), "-i", saved(image), "--channel-order", "bgr")[0]
    assert_same(got[0], np.asarray(image)[..., [2, 1, 0, 3]])


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ([1, 3, 10, 12], [], (1, 3, 10, 12)),
        ([1, 3, 10, 12], ["--size", "12x10"], (1, 3, 10, 12)),
        ([1, 3, 10, 3], [], (1, 3, 10, 3)),
        ([3, 10, 12], [], (3, 10, 12)),
        (["n", 1, 10, "w"], [], (1, 1, 10, 16)),
        (["n", "c", "h", "w"], [], (1, 3, 23, 37)),
        (["n", "c", "h", "w"], ["--shape", "1x1x10x12"], (1, 1, 10, 12)),
        (None, [], (1, 3, 23, 37)),
    ],
    ids=str,
)
def test_channels_first(shape, flags, expected):
    got = outputs(identity(shape), "-i", saved(), *flags)[0]
    assert (got.shape, got.dtype) == (expected, np.float32)
    image = PHOTO.convert("L" if expected[-3] == 1 else "RGB")
    image = image.resize((expected[-1], expected[-2]), Image.BILINEAR)
    assert_near(np.moveaxis(got, -3, -1).squeeze(), image)


@pytest.mark.parametrize("frame", [[], ["--frame", "rgb:37x23"]], ids=["photo", "frame"])
def test_grey_where_the_channels_are_open(frame):
    got = outputs(identity(None), "-i", saved(), "--channel-order", "grey", *frame)[0]
    assert_near(got[0, 0].round(), PHOTO.convert("L"))
    flags = ["-i", saved(), "--channel-order", "grey", *frame]
    assert_mentions(fail("run", identity(ANY_SIZE), *flags), "3 channels, but grey has 1")


@pytest.mark.parametrize("frame", [[], ["--frame", "rgb:37x23"]], ids=["photo", "frame"])
def test_int8_keeps_all_levels(frame):
    flags = [identity(ANY_SIZE, "i1"), "-i", saved(), *frame]
    assert_same(outputs(*flags)[0][0], (PIXELS ^ 128).view("i1"))
    assert_same(outputs(*flags, "--mean", "0")[0][0], PIXELS.clip(0, 127).view("i1"))


def test_grey_with_channels_last():
    got = outputs(identity([1, 23, 37, 1], "u1"), "-i", saved())[0]
    assert_same(got[0, ..., 0], np.asarray(PHOTO.convert("L")))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--mean 127.5 --scale 0.25", (PIXELS - 127.5) / 4),
        ("--mean -1,2e1,.5 --std 2,4,255", (PIXELS - [-1, 20, 0.5]) / [2, 4, 255]),
        ("--channel-order bgr --mean 1,2,3", PIXELS[..., ::-1] - [1, 2, 3]),
    ],
    ids=["one", "three", "bgr"],
)
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_normalisation(flags, expected, dtype):
    got = outputs(identity([1, 3, 23, 37], dtype), "-i", saved(), *flags.split())[0]
    np.testing.assert_allclose(got[0].transpose(1, 2, 0), expected, rtol=np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("shape", "dtype", "flags", "cause"),
    [
        ([1, 784], "f4", "", "[1, 784], which is no image"),
        ([1, 5, "h", "w"], "f4", "", "1, 3 or 4 channels"),
        ([2, 3, 8, 8], "f4", "", "not one image"),
        ([1, 3, 8, 8], "f4", "--size 8x9", "not [1, 3, 9, 8]"),
        ([1, 3, 8, 8], "?", "", "bool"),
        ([1, 3, 8, 8], "u1", "--std 255", "takes no --mean"),
        ([1, 1, 8, 8], "f4", "--mean 1,2,3", "1 channel"),
    ],
    ids=str,
)
def test_input_that_cannot_take_the_image(shape, dtype, flags, cause):
    message = fail("run", identity(shape, dtype), "-i", saved(), *flags.split())
    assert_mentions(message, "x.png", '"x"', cause)


@pytest.mark.parametrize(
    ("name", "options"), [("x.png", {}), ("x.jpg", {}), ("x.jpg", {"progressive": True})], ids=str
)
def test_truncated(name, options):
    whole = Path(saved(PHOTO, name, **options)).read_bytes()
    for length in (4, 20, len(whole) * 3 // 4, len(whole) - 2):
        Path(name).write_bytes(whole[:length])
        assert_mentions(fail("run", identity(ANY_SIZE), "-i", name), name, "truncated")


@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
def test_corrupt_pixels(name):
    data = bytearray(Path(saved(PHOTO, name)).read_bytes())
    data[-200:-198] = b"\xff\xd3"
    Path(name).write_bytes(data)
    assert_mentions(fail("run", identity(ANY_SIZE), "-i", name), name, "cannot decode")


FLAWS = {
    "gap in the header": lambda data: data.replace(b"\xff\xda", b"no segment\xff\xda", 1),
    "slack before a restart": lambda data: data.replace(b"\xff\xd1", b"\1\2\3\xff\xd1", 1),
    "zeros before the end": lambda data: data[:-2] + bytes(500) + data[-2:],
    "scan without its range": lambda data: data.replace(b"\x11\0\x3f\0", b"\x11\0\0\0", 1),
    "newer JFIF": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_flaws_of_cameras_leave_the_pixels(flaw):
    sound = Path(saved(PHOTO, "sound.jpg", restart_marker_blocks=1))
    Path("x.jpg").write_bytes(FLAWS[flaw](sound.read_bytes()))
    assert Path("x.jpg").read_bytes() != sound.read_bytes()
    assert_near(decoded("x.jpg"), Image.open(sound))


def test_pixels_that_are_left_over():
    data = Path(saved(PHOTO, "x.jpg")).read_bytes()
    Path("x.jpg").write_bytes(data[:-200] + data[-400:])
    assert_mentions(fail("run", identity(ANY_SIZE), "-i", "x.jpg"), "x.jpg", "cannot decode")


def test_longest_side():
    line = np.arange(1 << 20).astype(np.uint8)[None]
    assert_same(decoded(saved(Image.fromarray(line)))[..., 0], line)
    message = fail("run", identity(ANY_SIZE), "-i", handmade_png((1 << 20) + 1, 1, 8, 0, []))
    assert_mentions(message, "1048577x1", "1048576 on a side")


def test_pixel_limit():
    data = bytearray(Path(saved(PHOTO, "x.jpg")).read_bytes())
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 20000, 20000)
    Path("x.jpg").write_bytes(data)
    for file in ("x.jpg", handmade_png(20000, 20000, 8, 0, [])):
        message = fail("run", identity(ANY_SIZE), "-i", file)
        assert_mentions(message, file, "20000x20000", "250000000 pixels")
