"""Debian's Slurm, with one node, wholly within a folder and on the loopback interface."""

import contextlib
import ctypes.util
import getpass
import ipaddress
import os
import shlex
import socket
import subprocess
import time

import pytest
from packages import debian_package

PACKAGES = ["munge", "slurm-wlm-basic-plugins", "slurm-client", "slurmctld", "slurmd"]
CLIENTS = ["sacct", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun"]

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
PlugStackConfig={folder}/plugstack.conf
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
TmpFS={folder}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
KillWait=2
GresTypes=gpu
NodeName={host} NodeAddr={address} CPUs=4 RealMemory=16000 Gres=gpu:1
PartitionName=all Nodes={host} Default=YES
"""


def wait_for(condition, what, timeout_s=300):
    deadline = time.monotonic() + timeout_s
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)
    return answer


def free_ports(address, count):
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((address, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "bin"
        self.daemons = []

    def wrap(self, name, program, libraries):
        """Snakemake clears Slurm's variables before it calls srun, so each program sets its own."""
        # A daemon goes by the name that it is called by, and Debian's files have others.
        link = self.folder / "links" / name
        link.symlink_to(program)
        variables = [f"SLURM_CONF={self.folder}/slurm.conf", f"LD_LIBRARY_PATH={libraries}"]
        script = self.bin / name
        script.write_text(f'#!/bin/sh\nexec env {shlex.join([*variables, str(link)])} "$@"\n')
        script.chmod(0o755)

    def install(self):
        if not all(map(ctypes.util.find_library, ["munge", "hwloc"])):
            pytest.skip("needs ./build.sh setup-cluster")
        # Slurm listens at the address of the machine's name, or else at all of them.
        host = socket.gethostname()
        address = socket.gethostbyname(host)
        if not ipaddress.ip_address(address).is_loopback:
            pytest.skip(f"needs the name {host} to stand for a loopback address")
        roots = {name: debian_package(name) for name in PACKAGES}
        (plugins,) = roots["slurm-wlm-basic-plugins"].glob("usr/lib/*/slurm-wlm")
        for name in ["bin", "links", "state", "spool"]:
            (self.folder / name).mkdir()
        programs = {name: roots["slurm-client"] / "usr/bin" / name for name in CLIENTS}
        for root in roots.values():
            programs |= {path.name.removesuffix("-wlm"): path for path in root.glob("usr/sbin/*")}
        for name, program in programs.items():
            self.wrap(name, program, plugins)
        (self.folder / "slurm.conf").write_text(
            SETTINGS.format(
                host=host.split(".")[0],
                address=address,
                ports=free_ports(address, 2),
                user=getpass.getuser(),
                folder=self.folder,
                plugins=plugins,
            )
        )
        # Slurm hands out this file as a GPU.
        (self.folder / "gpu0").touch()
        (self.folder / "gres.conf").write_text(f"Name=gpu File={self.folder}/gpu0\n")

    def start_daemon(self, name, *flags):
        with open(self.folder / f"{name}.log", "w") as log:
            self.daemons.append(
                subprocess.Popen([self.bin / name, *flags], stdout=log, stderr=log, cwd=self.folder)
            )

    def start(self):
        files = {
            name: self.folder / f"munge.{name.removesuffix('-file')}"
            for name in ["socket", "key-file", "pid-file", "seed-file"]
        }
        self.run("mungekey", "--create", f"--keyfile={files['key-file']}")
        # It would refuse a socket in a folder that other users cannot reach.
        flags = ["--foreground", "--force", *(f"--{name}={path}" for name, path in files.items())]
        self.start_daemon("munged", *flags)
        wait_for(files["socket"].exists, "munged", 60)
        self.start_daemon("slurmctld", "-D")
        self.start_daemon("slurmd", "-D", "-d", self.bin / "slurmstepd")
        wait_for(lambda: self.run("sinfo", "-h", "-o", "%T") == "idle\n", "the node", 60)

    def run(self, name, *arguments):
        return subprocess.check_output([self.bin / name, *arguments], text=True, timeout=60)

    def jobs(self):
        """All that were submitted, in order. Snakemake's comment gives the rule and wildcards."""
        fields = {"id": "%i", "state": "%T", "memory": "%m", "time": "%l", "comment": "%k"}
        layout = "|".join(fields.values())
        lines = self.run("squeue", "-h", "--states=all", "--noconvert", "--sort=i", "-o", layout)
        return [dict(zip(fields, line.split("|"), strict=True)) for line in lines.splitlines()]

    def stop(self):
        try:
            if len(self.daemons) == 3 and all(daemon.poll() is None for daemon in self.daemons):
                self.run("scancel", "--partition=all")
                wait_for(lambda: not self.run("squeue", "-h"), "the jobs to end", 60)
        finally:
            for daemon in reversed(self.daemons):
                daemon.terminate()
                daemon.wait()

    @property
    def path(self):
        return f"{self.bin}{os.pathsep}{os.environ['PATH']}"


@contextlib.contextmanager
def running_slurm(folder):
    slurm = Slurm(folder)
    slurm.install()
    try:
        slurm.start()
        yield slurm
    finally:
        slurm.stop()
