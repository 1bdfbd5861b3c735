"""Debian's BOINC client, in a network namespace that has nothing but its own loopback."""

import contextlib
import hashlib
import os
import signal
import socket
import subprocess
import sys
import time
import xml.etree.ElementTree as ET

import pytest
from stand_in_scheduler import element

PATIENCE_S = 300  # Reached only by a test that fails.
UPLOADED, ABORTED = 5, 6

# Runs in the namespace, and keeps it. A socket stays in the namespace where it was made, so the
# test can serve the client from outside.
HOLDER = """
import fcntl, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
listener = socket.create_server(("127.0.0.1", 8080))
test = socket.socket(fileno=0)
socket.send_fds(test, [b"."], [listener.fileno()])
test.recv(1)
"""


class Namespace:
    def __init__(self):
        as_user = os.geteuid() != 0
        self.link, theirs = socket.socketpair()
        with theirs:
            self.holder = subprocess.Popen(
                ["unshare", "--net", *["--map-root-user"] * as_user, sys.executable, "-c", HOLDER],
                stdin=theirs,
                stderr=subprocess.PIPE,
                text=True,
            )
        sockets = socket.recv_fds(self.link, 1, 1)[1]
        if not sockets:
            pytest.skip(f"cannot make a network namespace: {self.close().strip()}")
        self.listener = socket.socket(fileno=sockets[0])
        self.enter = ["nsenter", "--target", str(self.holder.pid), "--net"]
        self.enter += ["--user", "--preserve-credentials"] * as_user

    def close(self):
        self.link.close()
        return self.holder.communicate()[1]


class Client:
    def __init__(self, program, folder, namespace, url):
        self.program, self.folder, self.namespace, self.url = program, folder, namespace, url
        self.process = self.link = None
        self.project_folder = folder / "projects/127.0.0.1_8080"
        self.project_folder.mkdir(parents=True)
        options = element(
            "options",
            dont_contact_ref_site=1,
            no_info_fetch=1,
            skip_cpu_benchmarks=1,
            no_priority_change=1,  # Or a busy machine would never run the tasks.
            report_results_immediately=1,
            use_all_gpus=1,
            ncpus=4,
            max_file_xfers=32,
            max_file_xfers_per_project=32,
            dont_use_vbox=1,
        )
        flags = element("log_flags", coproc_debug=1)
        (folder / "cc_config.xml").write_text(element("cc_config", flags, options))
        (folder / "global_prefs_override.xml").write_text(
            element(
                "global_preferences",
                suspend_cpu_usage=0,
                disk_interval=1,
                disk_min_free_gb=0.01,
                disk_max_used_pct=100,
                run_if_user_active=1,
                run_gpu_if_user_active=1,
                run_on_batteries=1,
                leave_apps_in_memory=1,
            )
        )
        account = element("account", master_url=url, authenticator="test")
        (folder / "account_127.0.0.1_8080.xml").write_text(account)
        # Knowing the scheduler saves the client one round of five seconds.
        known = element("project", master_url=url, scheduler_url=f"{url}cgi", sched_rpc_pending=1)
        (folder / "client_state.xml").write_text(element("client_state", known))
        (folder / "gui_rpc_auth.cfg").write_text("test")

    def start(self, **environment):
        """Without an environment for them, it looks for no GPUs."""
        kept = {name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME")}
        command = [self.program, "--dir", self.folder, "--gui_rpc_unix_domain"]
        with (self.folder / "client.log").open("a") as log:
            self.process = subprocess.Popen(
                [*self.namespace.enter, *command, *["--no_gpus"] * (not environment)],
                env=kept | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.link = None

    def log_in(self):
        self.wait_for("the client to listen", self.connect)
        nonce = self.ask("<auth1/>").findtext("nonce")
        proof = hashlib.md5(f"{nonce}test".encode()).hexdigest()
        assert self.ask(element("auth2", nonce_hash=proof)).find("authorized") is not None

    def connect(self):
        self.link = socket.socket(socket.AF_UNIX)
        folder = os.open(self.folder, os.O_PATH)  # Its path may be too long for a socket's.
        connected = self.link.connect_ex(f"/proc/self/fd/{folder}/boinc_socket") == 0
        os.close(folder)
        if not connected:
            self.link.close()
        return connected

    def ask(self, request):
        if not self.link:
            self.log_in()
        self.link.settimeout(PATIENCE_S)
        self.link.sendall(element("boinc_gui_rpc_request", request).encode() + b"\3")
        reply = b""
        while not reply.endswith(b"\3"):
            piece = self.link.recv(1 << 16)
            assert piece, f"the client hung up\n{self.log()}"
            reply += piece
        return ET.fromstring(reply[:-1].decode("latin-1"))

    def update(self):
        self.ask(element("project_update", project_url=self.url))

    def tell(self, order, name):
        reply = self.ask(element(f"{order}_result", project_url=self.url, name=name))
        assert reply.find("success") is not None

    def wait_for(self, what, condition, period_s=0.2):
        deadline = time.monotonic() + PATIENCE_S
        while not (found := condition()):
            assert self.process.poll() is None, f"the client ended before {what}\n{self.log()}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}\n{self.log()}"
            time.sleep(period_s)
        return found

    def wait_for_reports(self, scheduler, *names):
        def all_reported():
            self.update()  # Or the client backs off for minutes from a project with no work.
            return all(name in scheduler.reports for name in names)

        self.wait_for("the reports", all_reported, period_s=0.5)
        return [scheduler.reports[name] for name in names]

    def wait_until_gone(self):
        self.link.close()
        assert self.process.wait(PATIENCE_S) == 0

    def kill(self):
        """With its tasks, which share its process group."""
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        if self.link:
            self.link.close()

    def log(self):
        logs = [self.folder / "client.log", *self.folder.glob("slots/*/stderr.txt")]
        return "\n".join(path.read_text(errors="replace") for path in logs)
