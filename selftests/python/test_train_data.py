# SPDX-License-Identifier: MIT
"""Data sets and loaders."""

import gc
import gzip
import os
import struct
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import triga
from triga import train

PIXELS = np.random.default_rng(0).integers(256, size=(10, 4, 6, 3), dtype=np.uint8)
NUMBERS = np.arange(10)


def epoch(dataset, batch_size=4, **options):
    with train.Loader(dataset, batch_size, **options) as loader:
        return [np.concatenate(field) for field in zip(*loader, strict=True)]


def test_batches_of_arrays():
    dataset = train.Dataset(PIXELS[:, ::-1].copy()[:, ::-1], NUMBERS.tolist())
    assert len(dataset) == 10 and dataset.classes == []
    assert dataset.fields == (train.Field((4, 6, 3), np.uint8), train.Field((), np.int64))
    loader = train.Loader(dataset, 4, threads=2)
    del dataset
    gc.collect()
    batches = list(loader)
    assert [labels.tolist() for _, labels in batches] == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    assert_array_equal(batches[0][0], PIXELS[:4])
    assert (len(loader), loader.position) == (3, train.Position(1, 0))
    loader.seek(5, 2)
    assert [labels.tolist() for _, labels in loader] == [[8, 9]]
    loader.close()
    with pytest.raises(triga.InvalidArgumentError, match="the loader is closed"):
        loader.next()


def test_shuffling_goes_by_the_seed_alone():
    def order(**options):
        return epoch(train.Dataset(NUMBERS), shuffle=True, **options)[0].tolist()

    assert order(seed=1) == order(seed=1, threads=3) != order(seed=2)
    assert sorted(order()) == NUMBERS.tolist()
    assert order(drop_last=True) == order()[:8]


def test_the_librarys_transforms():
    dataset = train.Dataset(PIXELS, NUMBERS)
    x, labels = epoch(dataset, layout="nchw", mean=(1, 2, 3), scale=0.5, dtypes=(None, "int32"))
    assert_allclose(x, ((PIXELS - np.array([1, 2, 3])) / 2).transpose(0, 3, 1, 2))
    assert (x.dtype, labels.dtype) == (np.float32, np.int32)
    assert_array_equal(epoch(dataset, scale=1)[0], PIXELS.astype(np.float32), strict=True)
    assert_allclose(epoch(dataset, mean=(9, 0, 0))[0], PIXELS - np.array([9, 0, 0]))
    flipped = epoch(dataset, flip="horizontal")[0]
    same, mirrored = ((flipped == x).all((1, 2, 3)) for x in (PIXELS, PIXELS[:, :, ::-1]))
    assert (same ^ mirrored).all() and same.any() and mirrored.any()


def test_subsets_and_splits():
    dataset = train.Dataset(NUMBERS, NUMBERS % 2)
    assert epoch(dataset.subset([7, 1, 1]))[0].tolist() == [7, 1, 1]
    drawn, rest = map(epoch, dataset.split(count=2, by_class=True, seed=4))
    assert sorted(drawn[1]) == [0, 0, 1, 1]
    assert sorted([*drawn[0], *rest[0]]) == NUMBERS.tolist()
    assert list(map(len, dataset.split(share=0.3))) == [3, 7]
    for indices in ([10], [-1], [True, False], [[1]]):
        with pytest.raises(triga.InvalidArgumentError):
            dataset.subset(indices)


def test_idx_files(tmp_path):
    (tmp_path / "x.gz").write_bytes(
        gzip.compress(b"\0\0\x08\x04" + struct.pack(">4I", *PIXELS.shape) + PIXELS.tobytes())
    )
    assert_array_equal(epoch(train.Dataset.from_idx(tmp_path / "x.gz"))[0], PIXELS, strict=True)
    with pytest.raises(FileNotFoundError, match="labels"):
        train.Dataset.from_idx(tmp_path / "x.gz", tmp_path / "labels")


def test_a_folder(tmp_path):
    for index, name in enumerate(["ant", "ant", "bee"]):
        (tmp_path / name).mkdir(exist_ok=True)
        Image.fromarray(PIXELS[index]).save(tmp_path / name / f"{index}.png")
    dataset = train.Dataset.from_folder(tmp_path, triga.Preprocess(scale=2), layout="nchw")
    x, labels = epoch(dataset)
    assert (dataset.classes, labels.tolist()) == (["ant", "bee"], [0, 0, 1])
    assert_array_equal(x, PIXELS[:3].transpose(0, 3, 1, 2) * 2.0)
    x, labels = epoch(train.Dataset.from_folder(tmp_path, classes=["bee", "ant"], dtype="uint8"))
    assert sorted(labels) == [0, 1, 1]
    assert_array_equal(x[labels == 0], PIXELS[2:3], strict=True)
    (tmp_path / "bee/2.png").write_text("no picture")
    with pytest.raises(triga.Error, match="bee/2.png"):
        epoch(dataset)


@pytest.mark.parametrize("threads", [0, 3])
def test_a_function_and_a_transform(threads):
    kept = []

    def transform(sample):
        kept.append(sample)
        sample.fields[0][0] = 0
        sample.fields[1] = sample.fields[1] + 100 * sample.index

    dataset = train.Dataset.from_function(lambda index: (PIXELS[index], index / 2), 10)
    x, halves = epoch(dataset.subset([9, 2, 4]), 2, threads=threads, transform=transform)
    assert not x[:, 0].any() and halves.tolist() == [904.5, 201, 402]
    assert_array_equal(x[:, 1:], PIXELS[[9, 2, 4], 1:])
    first = {sample.index: sample for sample in kept if sample.epoch == 0}
    assert len({sample.seed for sample in first.values()}) == 3
    assert_array_equal(first[9].fields[0], x[0])


def test_each_batch_raises_its_own_exception():
    later_failed = threading.Event()

    def read(index):
        if index == 1:
            assert later_failed.wait(30)
            raise KeyError("first")
        if index == 2:
            threading.Timer(0.05, later_failed.set).start()
            raise KeyError("second")
        return (index,)

    with train.Loader(train.Dataset.from_function(read, 4), 1, threads=3) as loader:
        loader.next()
        with pytest.raises(KeyError, match="first") as caught:
            loader.next()
        assert "sample 1" in caught.value.__notes__[0]
        assert loader.position == train.Position(0, 1)


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ((np.zeros(1), 0), r"field 0 must have the shape \(3,\), not \(1,\)"),
        ((np.zeros(3), 0.5), "field 1: 0.5 does not fit int64"),
        ((np.zeros(3),), "a sample must have 2 fields, not 1"),
        (np.zeros(2), "must be a tuple, not ndarray"),
    ],
)
def test_a_wrong_sample_is_named(sample, message):
    dataset = train.Dataset.from_function(lambda at: sample if at == 2 else (np.zeros(3), 0), 3)
    with pytest.raises(triga.InvalidArgumentError, match=f"{message}\n.*sample 2"):
        epoch(dataset)


def test_a_transform_that_returns_its_result_is_refused():
    with pytest.raises(TypeError, match="return nothing"):
        epoch(train.Dataset(NUMBERS), transform=lambda sample: sample.fields[0] + 1)


@pytest.mark.parametrize("threads", [0, 1])
def test_a_callback_cannot_use_its_loader(threads):
    def transform(sample):
        loader.close()

    loader = train.Loader(train.Dataset(NUMBERS), threads=threads, transform=transform)
    with pytest.raises(triga.BusyError):
        loader.next()


def test_a_loader_may_be_dropped_on_its_own_thread():
    holder, may_drop, ended = [], threading.Event(), threading.Event()

    def transform(sample):
        if sample.index == 1 and may_drop.wait(30):
            holder.clear()

    dataset = train.Dataset(NUMBERS)
    weakref.finalize(dataset, ended.set)
    holder.append(train.Loader(dataset, 1, threads=1, transform=transform))
    del dataset
    holder[0].next()
    may_drop.set()
    assert ended.wait(30)


def test_an_exit_and_a_fork_with_threads_at_work():
    program = """if True:
        import os, sys, time
        from triga import train
        dataset = train.Dataset.from_function(lambda at: (time.sleep(0.01) or at,), 99)
        loader = train.Loader(dataset, 2, threads=2)
        loader.next()
        if os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
        print(loader.next()[0])
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"[2 3]\n"), os.fsdecode(done.stderr)
