"""BOINC's bin/start, choice of hosts and validator, by the rules in its source."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass

TRANSIENT = 3


def started(daemons):
    """The commands that bin/start runs and bin/stop can end: one to a lock and to a pid file."""
    by_lock = {}
    for daemon in daemons:
        words = daemon.findtext("cmd").split()
        pid_file = daemon.findtext("pid_file", words[0])
        by_lock.setdefault(daemon.findtext("output", words[0]), (pid_file, words))
    return list(dict(by_lock.values()).values())


@dataclass
class Replica:
    number: int
    user: str
    state: str = "new"  # Then inconclusive, valid or invalid.
    credit: float = 0


class Work:
    """One job's results. The server is set up by the project's config.xml."""

    OWN_CREDIT = 1  # Stands for what BOINC estimates.

    def __init__(self, project, job):
        self.project, self.job = project, job
        self.config = ET.parse(project.folder / "config.xml")
        daemons = started(self.config.iter("daemon"))
        (self.validator,) = (words for words in daemons if words[0] == "script_validator")
        self.wanted = job["target_nresults"]
        self.replicas, self.canonical = [], None

    def viable(self):
        return [replica for replica in self.replicas if replica.state != "invalid"]

    def ask(self, user):
        """A host asks for work. Returns the replica that it gets, if any."""
        one_each = int(self.config.findtext("config/one_result_per_user_per_wu", "0"))
        had_one = any(replica.user == user for replica in self.replicas)
        if self.canonical or len(self.viable()) >= self.wanted or (one_each and had_one):
            return None
        self.replicas.append(Replica(len(self.replicas), user))
        return self.replicas[-1]

    def script(self, option, *replicas):
        name = self.validator[self.validator.index(option) + 1]
        files = [path for each in replicas for path in self.project.uploads(self.job, each.number)]
        return self.project.script(name.removeprefix("periastron_"), *files, expect=None).returncode

    def find_canonical(self):
        sound = []
        for replica in self.viable():
            status = self.script("--init_script", replica)
            if status == 0:
                sound.append(replica)
            elif status != TRANSIENT:
                replica.state = "invalid"
        if len(sound) < self.job["min_quorum"]:
            return None
        for one in sound:
            statuses = [0 if o is one else self.script("--compare_script", one, o) for o in sound]
            if TRANSIENT in statuses:
                return None
            if statuses.count(0) > self.job["min_quorum"] // 2:
                for other, status in zip(sound, statuses, strict=True):
                    other.state = "invalid" if status else "valid"
                return one
        return None

    def validate(self):
        """Only a new result wakes the validator, so an inconclusive one can stay so for ever."""
        viable = self.viable()
        if len(viable) < self.job["min_quorum"] or all(each.state != "new" for each in viable):
            return
        self.canonical = self.find_canonical()
        is_fixed = "--credit_from_wu" in self.validator
        for replica in self.replicas:
            if replica.state == "valid":
                replica.credit = self.job["credit"] if is_fixed else self.OWN_CREDIT
            elif replica.state == "new":
                replica.state = "inconclusive"
        if not self.canonical:
            self.wanted = max(self.wanted, len(self.viable()) + 1)

    def credits(self):
        return {replica.user: replica.credit for replica in self.replicas}
