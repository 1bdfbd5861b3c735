"""The web side of a project, for the real client: scheduler, downloads and uploads."""

import gzip
import hashlib
import random
import re
import threading
import time
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COPROCESSORS = {"nvidia": "NVIDIA", "amd": "ATI", "intel": "intel_gpu"}
EXPONENT = 65537


@dataclass
class Report:
    exit_status: int
    state: int
    log: str


def tags(**values):
    return "".join(f"<{name}>{value}</{name}>\n" for name, value in values.items())


def element(name, /, *content, **values):
    """One tag a line, as the client's parser wants."""
    return f"<{name}>\n{tags(**values)}{''.join(content)}</{name}>\n"


@cache
def code_signing_key():
    """A throwaway RSA key: the modulus and the private exponent."""
    chance = random.Random(1)
    odd = iter(lambda: chance.getrandbits(512) | 3 << 510 | 1, None)
    primes = (n for n in odd if all(n % k for k in range(3, 500)) and pow(2, n - 1, n) == 1)
    p, q = next(primes), next(primes)
    return p * q, pow(EXPONENT, -1, (p - 1) * (q - 1))


def hex_lines(*numbers):
    return re.sub("(.{64})", "\\1\n", "".join(f"{n:0256x}" for n in numbers)) + ".\n"


def signature(data):
    modulus, private = code_signing_key()
    padded = b"\0\1" + b"\xff" * 93 + b"\0" + hashlib.md5(data).hexdigest().encode()
    return hex_lines(pow(int.from_bytes(padded, "big"), private, modulus))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, body):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if self.path == "/":
            self.reply(tags(scheduler=f"{self.server.url}cgi"))
        elif self.path in self.server.downloads:
            self.server.fetched.add(self.path)
            self.reply(self.server.downloads[self.path])
        else:
            self.send_error(404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/cgi":
            self.reply(self.server.answer(body.decode(errors="replace")))
            return
        head, has_data, data = body.partition(b"<data>\n")
        if has_data:
            name = re.search(b"<name>([\\w.-]+)</name>", head)[1].decode()
            (self.server.project.folder / "upload/0" / name).write_bytes(data)
        self.reply(element("data_server_reply", status=0, file_size=0))

    def log_message(self, *_):
        pass


class Scheduler(ThreadingHTTPServer):
    """Sends what the test tells it to, whatever the client asks for."""

    def __init__(self, project, listener):
        super().__init__(None, Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = "http://{}:{}/".format(*listener.getsockname())
        self.project = project
        self.downloads, self.fetched = {}, set()
        self.unsent, self.reports = [], {}
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def offer(self, name, data):
        self.downloads[f"/download/{name}"] = data
        return f"{self.url}download/{name}"

    def app_file(self, folder, file):
        """As update_versions describes it."""
        name = file.findtext("physical_name")
        data = (folder / name).read_bytes()
        is_main = file.find("main_program") is not None
        assert file.find("gzip") is not None
        packed = gzip.compress(data, 1)
        info = element(
            "file_info",
            "<executable/>\n" * is_main,
            name=name,
            url=self.offer(name, data),
            gzipped_url=self.offer(name + ".gz", packed),
            nbytes=len(data),
            gzipped_nbytes=len(packed),
            file_signature="\n" + signature(data),
        )
        return info, element("file_ref", "<main_program/>\n" * is_main, file_name=name)

    def app_version(self, folder, plan_class):
        spec = ET.parse(self.project.folder / "plan_class_spec.xml")
        rules = spec.find(f"plan_class[name='{plan_class}']")
        usage = tags(avg_ncpus=rules.findtext("avg_ncpus", "2"))
        if rules.find("nthreads_cmdline") is not None:
            usage += tags(cmdline="--nthreads 2")
        if rules.find("gpu_type") is not None:
            usage += element("coproc", type=COPROCESSORS[rules.findtext("gpu_type")], count=1)
            usage += tags(gpu_ram=int(rules.findtext("gpu_ram_used_mb")) << 20)
        version = ET.parse(folder / "version.xml")
        infos, references = zip(
            *(self.app_file(folder, f) for f in version.iter("file")), strict=True
        )
        return "".join(infos) + element(
            "app_version",
            usage,
            *references,
            app_name="periastron",
            api_version=version.findtext("api_version"),
            flops=5e9,
            **version_of(folder),
        )

    def workunit(self, job):
        infos, references = [], []
        for file in job["files"]:
            name = file["name"]
            url = self.offer(name, self.project.staged(job, file["open_name"]).read_bytes())
            marks = (f"<{mark}/>\n" for mark in file["marks"])
            sums = {"md5_cksum": file["md5"], "nbytes": file["nbytes"]}
            infos.append(element("file_info", *marks, name=name, url=url, **sums))
            references.append(element("file_ref", file_name=name, open_name=file["open_name"]))
        wanted = {key: job[key] for key in job if key.startswith(("rsc_", "command_line"))}
        return "".join(infos) + element(
            "workunit", *references, name=job["wu_name"], app_name=job["appname"], **wanted
        )

    def send(self, job, replica, plan_class, with_app=True):
        """Returns the task's name."""
        (folder,) = self.project.folder.glob(f"apps/periastron/*/*__{plan_class}")
        name = f"{job['wu_name']}_{replica}"
        deadline = time.time() + job["delay_bound"]
        own = tags(
            name=name, wu_name=job["wu_name"], report_deadline=deadline, **version_of(folder)
        )
        result = self.project.result_xml(job, replica, f"{self.url}file_upload_handler")
        result = result.replace("<result>\n", "<result>\n" + own)
        app = self.app_version(folder, plan_class) if with_app else ""
        self.unsent.append(app + self.workunit(job) + result)
        return name

    def answer(self, request):
        acknowledged = []
        for result in re.findall("<result>.*?</result>", request, re.DOTALL):
            name, status, state = (
                re.search(f"<{tag}>(.*?)</{tag}>", result)[1]
                for tag in ("name", "exit_status", "state")
            )
            self.reports[name] = Report(int(status), int(state), result)
            acknowledged.append(element("result_ack", name=name))
        key = tags(code_sign_key="\n1024\n" + hex_lines(code_signing_key()[0], EXPONENT))
        work = [self.unsent.pop(0) for _ in range(len(self.unsent))]
        return element(
            "scheduler_reply",
            element("app", name="periastron"),
            "" if "<code_sign_key>" in request else key,
            *work,
            *acknowledged,
            project_name="Test",
            scheduler_version=720,
            userid=7,
            user_name="Tester",
            hostid=9,
        )


def version_of(folder):
    platform, plan_class = folder.name.split("__")
    number = int(folder.parent.name.replace(".", ""))
    return {"version_num": number, "platform": platform, "plan_class": plan_class}
