# SPDX-License-Identifier: MIT
"""On the host, after the guest's test_trace: Perfetto reads the trace that it has left."""

import json
import os
from pathlib import Path

import perfetto

TRACE = Path(os.environ["TRIGA_BUILD"], "tests/kmod/test_trace-branches.json")


def test_perfetto_shows_three_devices_at_work_on_one_frame():
    spans, arrows, _ = perfetto.read(TRACE)
    written = json.loads(TRACE.read_bytes())
    assert len(spans) == sum(event["ph"] == "X" for event in written["traceEvents"])

    def find(category, track=""):
        found = [span for span in spans if span["cat"] == category and track in span["track"]]
        return [span for span in found if span["name"].startswith("layer")]

    cpu, gpu, npu = (find("job", device) for device in ("cpu", "vulkan", "npu"))
    # test_trace has checked that only a kernel without BTF gives no events.
    if "missing" not in written["otherData"]:
        gpu, npu = find("turn"), find("kernel job")
        for span in gpu + npu:
            assert span["process"].startswith("accel")
            assert [at["name"] for at, to in arrows if to is span] == [f"{span['process']}: submit"]
            assert [to["name"] for at, to in arrows if at is span] == [f"{span['process']}: done"]
    assert any(
        a["run"] == b["run"] == c["run"]
        and max(a["ns"], b["ns"], c["ns"]) < min(a["end"], b["end"], c["end"])
        for a in cpu
        for b in gpu
        for c in npu
    )
