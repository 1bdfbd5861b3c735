"""What a device's trouble means for the BOINC client."""

import os
from unittest import mock

import pytest
from rig import FALLBACK, LAYER, MAX_LOG_BYTES, NO_MEMORY, fault, sound_trace
from support import BUILD, rows_of
from test_search_under_boinc import Client

pytestmark = pytest.mark.unsanitized
LAYERS = {"OPENCL_LAYERS": f"{BUILD}/shims/pose_as_gpu.so:{LAYER}"}


def start(client, gpu_number, settings):
    gpu = (
        f"<gpu_type>NVIDIA</gpu_type>\n<gpu_device_num>{gpu_number}</gpu_device_num>\n"
        f"<gpu_opencl_dev_index>{gpu_number}</gpu_opencl_dev_index>"
    )
    with mock.patch.dict(os.environ, LAYERS | settings):
        client.start(settings=gpu)


def check_result(client):
    client.ends_with(0, finished=True)
    client.task.run(output="by-hand")
    assert rows_of(client.task.result) == rows_of(client.task.folder / "by-hand")
    assert len(client.log()) < MAX_LOG_BYTES and not list(client.slot.glob("periastron.*"))


@pytest.mark.parametrize("n_shortages", [1, 4])
def test_a_shortage_is_waited_out_three_times(tmp_path, n_shortages):
    sound_trace()
    client = Client(tmp_path)
    marker = client.slot / "boinc_temporary_exit"
    shortage = fault("error", "clCreateContext", count=0, code=NO_MEMORY)
    if n_shortages == 1:
        shortage = fault("error", "clCreateBuffer", count=0, code=NO_MEMORY)
    for _ in range(min(n_shortages, 3)):
        start(client, 0, shortage)
        client.ends_with(0, finished=False)
        assert marker.read_text().splitlines()[:2] == ["60", "Waiting for free GPU memory"]
        marker.unlink()
    start(client, 0, shortage if n_shortages > 3 else {})
    check_result(client)
    assert not marker.exists() and (FALLBACK in client.log()) == (n_shortages > 3)


def test_the_clients_device_is_used_even_if_the_one_before_it_is_sick(tmp_path):
    sound_trace()
    client = Client(tmp_path)
    start(client, 1, {"POCL_DEVICES": "pthread pthread"} | fault("error", "clGetDeviceInfo"))
    check_result(client)
    assert "a queue on device 1" in client.log() and "OpenCL on Posing GPU 1" in client.log()
    assert "device 0" not in client.log()


def test_a_device_that_has_vanished_is_not_replaced_by_another_tasks(tmp_path):
    client = Client(tmp_path)
    start(client, 1, {})
    check_result(client)
    assert f"no NVIDIA GPU number 1; {FALLBACK}" in client.log() and "queue" not in client.log()
