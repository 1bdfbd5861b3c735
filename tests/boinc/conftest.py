import shutil
import sys

import pytest
from packages import debian_package
from real_client import Client, Namespace
from stand_in_project import Project, run
from stand_in_scheduler import Scheduler
from support import BUILD, ROOT

sys.path.append(str(ROOT / "boinc"))


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """What `make dist` builds."""
    folder = tmp_path_factory.mktemp("dist")
    arguments = ["--program", BUILD / "slim/periastron", "--output", folder]
    run(sys.executable, "boinc/make_dist.py", *arguments, cwd=ROOT)
    return folder


@pytest.fixture
def project(tmp_path, dist):
    return Project(tmp_path / "project", dist)


@pytest.fixture(scope="session")
def client_program():
    """The installed client, or else its package unpacked: installing that would start a service."""
    if shutil.which("boinc") or not shutil.which("apt-get"):
        return shutil.which("boinc") or pytest.skip("the BOINC client is not installed")
    unpacked = debian_package("boinc-client")
    program = unpacked / "usr/bin/boinc"
    start = run(program, "--version", cwd=unpacked, expect=None)
    if start.returncode != 0:
        pytest.skip(f"the BOINC client lacks a library: {start.stderr.strip()}")
    return program


@pytest.fixture
def namespace():
    made = Namespace()
    yield made
    made.close()


@pytest.fixture
def scheduler(project, namespace):
    server = Scheduler(project, namespace.listener)
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def client(client_program, tmp_path, namespace, scheduler):
    made = Client(client_program, tmp_path / "client", namespace, scheduler.url)
    yield made
    made.kill()
