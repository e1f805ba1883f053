# SPDX-License-Identifier: MIT
"""Images as the feeds of a session, and frames for attached preprocessing."""

import cv2
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import triga
from small_models import identity
from test_images import RGB, close_to, file_with, noise, video
from triga import Image, ImageInput, Preprocess


def fed(session, feed):
    return session.run(None, {"x": feed})[0]


def test_an_image_is_preprocessed_into_an_input():
    session = triga.InferenceSession(identity("[1, 3, 6, 10]"))
    feed = ImageInput(Image(RGB), Preprocess(channels="bgr", mean=100, scale=0.5))
    with pytest.raises(ValueError, match="no mapping before a run"):
        feed.mapping  # noqa: B018
    expected = cv2.dnn.blobFromImage(RGB, 0.5, (10, 6), (100, 100, 100), swapRB=True)
    close_to(fed(session, feed), expected, 0.5)
    assert_allclose(feed.mapping.to_source.apply([0, 1]), [0.5, 2.5])
    with pytest.raises(ValueError, match="missing from the feed"):
        session.run(None, {})


def test_open_dimensions_owe_nothing_to_earlier_runs():
    session = triga.InferenceSession(identity("[n, h, w, 3]", "uint8"))
    fed(session, noise(5, 2, 2, 3))
    for batch in (noise(1, 12, 20, 3), noise(2, 4, 7, 3), noise(1, 3, 3, 3)):
        assert_array_equal(fed(session, [Image(x) for x in batch]), batch, strict=True)
    assert_array_equal(fed(session, Image(RGB))[0], RGB)
    assert fed(session, ImageInput(Image(RGB), Preprocess(rotate=90))).shape == (1, 20, 12, 3)
    assert fed(session, ImageInput(Image(RGB), Preprocess(size=(8, 9)))).shape == (1, 9, 8, 3)
    assert fed(triga.InferenceSession(identity("[1, 1, 6, w]")), Image(RGB)).shape == (1, 1, 6, 10)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("[2, 3, 4, 4]", "takes 2 images, not 1"),
        ("[4, 4]", "too few for an image"),
        ("[1, 5, 8, 8]", "no image of 1, 3 or 4 channels"),
    ],
)
def test_an_input_that_does_not_suit(shape, words):
    with pytest.raises(ValueError, match=f'input "x".*{words}'):
        fed(triga.InferenceSession(identity(shape)), Image(RGB))


@pytest.mark.parametrize("name", ["nv12", "i420"])
def test_attached_preprocessing_is_saved_and_takes_frames(name, tmp_path):
    frames, form = [video(18, 20), video(18, 20)[::-1].copy()], triga.FrameFormat(name, 20, 12)
    attached = triga.Model(identity("[1, 3, 6, 10]")).attach(form, Preprocess(scale=0.5))
    attached.save(tmp_path / "camera.triga")
    session = triga.InferenceSession(tmp_path / "camera.triga")
    assert session.model.get_frame_format() == form
    assert_allclose(session.model.get_frame_mapping("x").to_source.apply([0, 1]), [0.5, 2.5])
    for data in frames:
        rgb = cv2.cvtColor(data, getattr(cv2, f"COLOR_YUV2RGB_{name.upper()}"))
        expected = cv2.dnn.blobFromImage(rgb, 0.5, (10, 6))
        close_to(fed(session, Image(data, name)), expected, 1)
        with file_with(data) as file:
            close_to(fed(session, Image.from_dmabuf(file, name, 20, 12)), expected, 1)
    with pytest.raises(ValueError, match=f"it is rgb of 20x12.*takes {name}"):
        fed(session, Image(RGB))
    with pytest.raises(TypeError, match="attached preprocessing.*triga.Image, not ndarray"):
        fed(session, frames[0])
    with pytest.raises(ValueError, match='"x.y": it is fed twice'):
        session.run(None, {"x": Image(frames[0], name), "x.y": frames[0][None, :12, :, None]})


def test_an_image_stands_for_its_format():
    model = triga.Model(identity("[1, 12, 20, 3]", "uint8")).attach(Image(RGB, "bgr"), input="x")
    assert_array_equal(fed(triga.InferenceSession(model), Image(RGB, "bgr"))[0], RGB[..., ::-1])
