"""The Windows program as `make dist` ships it, under Wine, with a stand-in for BOINC's client."""

import random
import re
import shutil
import subprocess
import threading
import time
import zlib

import pytest
from builds import dist_for, needs_boinc, templates_resumed
from faults.rig import GPU, Rig, pose
from small_task import BANK
from support import ROOT

pytestmark = pytest.mark.long

KILLED, ABORTED = 99, 194


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    needs_boinc("windows")
    folder = tmp_path_factory.mktemp("programs")
    source = ROOT / "tests/platforms/stand_in_client.c"
    compiler = ["x86_64-w64-mingw32-gcc-posix", "-O1", source, "-o", folder / "client.exe"]
    subprocess.run(compiler, check=True)
    (task,) = dist_for(folder, "windows").glob("anonymous-windows/*.exe")
    shutil.copy(task, folder / "task.exe")
    return folder


class Client:
    """A project folder with a small task, and a slot whose logical names lead to it."""

    def __init__(self, programs, folder):
        self.programs, self.slot = programs, folder / "slot"
        self.number = str(zlib.crc32(bytes(folder)) >> 1)  # Wine's names are shared by all tests.
        self.slot.mkdir()
        (folder / "project").mkdir()
        self.rig = Rig(folder / "project", n_templates=2000)
        for name in ("in0.binary", "out0", "bank"):
            (self.slot / name).write_text(f"<soft_link>../project/{name}</soft_link>\n")

    def start(self, settings="", device=None):
        (self.slot / "init_data.xml").write_text(
            f"<app_init_data>\n<comm_obj_name>{self.number}</comm_obj_name>\n"
            f"<slot>{self.number}</slot>\n<project_dir>..\\project</project_dir>\n"
            f"<checkpoint_period>1</checkpoint_period>\n{settings}\n</app_init_data>\n"
        )
        (self.slot / "stderr.txt").write_text("")
        client, task = self.programs / "client.exe", f"Z:{self.programs}/task.exe"
        self.process = subprocess.Popen(
            ["wine", client, self.number, task, *self.rig.command],
            cwd=self.slot,
            env=self.rig.environment(device or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        patience = threading.Timer(600, self.process.kill)  # So that no wait below is for ever.
        patience.daemon = True
        patience.start()

    def send(self, message):
        print(message, file=self.process.stdin, flush=True)

    def next_value(self, tag):
        found = (re.search(f"<{tag}>(.*)</{tag}>", line) for line in self.process.stdout)
        return float(next(filter(None, found))[1])

    def log(self):
        return (self.slot / "stderr.txt").read_text()

    def end(self):
        self.process.stdout.read()
        return self.process.wait(), (self.slot / "boinc_finish_called").exists()


@pytest.fixture
def client(programs, tmp_path):
    client = Client(programs, tmp_path)
    yield client
    if client.process.poll() is None:
        client.process.communicate("kill\n")


def test_a_task_finishes_under_its_logical_names(client):
    client.start("<ncpus>2</ncpus>\n<userid>7</userid>")
    assert client.end() == (0, True) and "tandalone" not in client.log(), client.log()
    assert client.rig.rows() == client.rig.right_rows
    assert client.rig.outputs[0].read_text().startswith("% User: 7")


def test_a_failure_reaches_the_client(client):
    (client.rig.folder / "bank").unlink()
    client.start()
    assert client.end() == (3, True) and "bank: cannot open" in client.log()


def test_suspend_resume_quit_kill_and_abort(client):
    client.rig.write("bank", BANK * 300_000)
    client.start()
    client.send("<suspend/>")
    while not client.next_value("suspended"):  # As the screensaver sees it.
        continue

    def cpu_s_in_a_second():
        before_s, until_s = client.next_value("cpu_time"), client.next_value("update_time") + 1
        while client.next_value("update_time") < until_s:
            continue
        return client.next_value("cpu_time") - before_s

    while cpu_s_in_a_second() > 0.05:
        continue
    client.send("<resume/>")
    while client.next_value("fraction_done") < 0.01:
        continue
    client.send("<quit/>")
    assert client.end() == (0, False)

    client.start()
    while (reached := client.next_value("fraction_done")) < 0.02:
        continue
    client.send("kill")
    assert client.end() == (KILLED, False) and templates_resumed(client.log()) > 0

    (client.slot / "periastron.checkpoint").unlink()
    client.start()
    assert client.next_value("fraction_done") >= reached - 0.001
    client.send("<abort/>")
    assert client.end() == (ABORTED, False)


def test_kills_at_random_moments_lose_nothing(client):
    generator = random.Random(1)
    client.rig = Rig(client.rig.folder, n_templates=30_000)
    resumed = []
    while len(resumed) < 12:
        client.start()
        time.sleep(generator.uniform(0, 3))
        client.send("kill")
        if client.end()[1]:
            break
        assert "damaged" not in client.log() and "[ERROR]" not in client.log()
        resumed.append(templates_resumed(client.log()))
    assert any(resumed) and list(filter(None, resumed)) == sorted(filter(None, resumed))
    client.start()
    assert client.end() == (0, True) and client.rig.rows() == client.rig.right_rows


@pytest.mark.parametrize(("memory", "engine"), [(1 << 30, "OpenCL"), (1 << 16, "CPU")])
def test_a_gpu_task_takes_its_device_unless_that_is_too_small(client, memory, engine):
    client.rig = Rig(client.rig.folder)
    settings = "<gpu_type>ATI</gpu_type>\n<gpu_opencl_dev_index>0</gpu_opencl_dev_index>"
    client.start(settings, pose(type=GPU, memory=memory) | {"FAULT_INFO_102C": "AMD"})
    assert client.end() == (0, True) and client.rig.rows() == client.rig.right_rows
    assert re.findall(r"Engine: (\w+)", client.log())[-1] == engine
    assert ("memory" in client.log()) == (engine == "CPU"), client.log()
