"""What a task costs, and the bounds that BOINC is given for it.

The plan classes, the work generator and the sizing in docs/boinc-operators.md all come from the
tables below. Run this file to print that page's sizing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

MIB = 1 << 20
DAY_S = 86400

# ---- Measured on the production task (docs/speed.md) ----
GPU_TASK_S = 1.4  # H100, with one thread
CORE_TEMPLATE_S = 0.033
CORE_START_S = 0.9  # Whitening and the finalists.
HOST_MIB = 207  # With room for unwhitened data, which take more.
HOST_MIB_PER_FURTHER_THREAD = 80
DEVICE_LEAST_MIB = 48
DEVICE_LEAST_UNWHITENED_MIB = 96
DEVICE_MOST_MIB = 850

# ---- Measured on the search in stages, at depth 1 ----
STAGED_CORE_S_PER_S = 3 / 275  # For each second of data.
STAGED_WIDEST_RANGE = 10  # Times that, at most, for a range of orbits that the operator names.
STAGED_HOST_BYTES_PER_SAMPLE, STAGED_HOST_MIB = 40, 60
STAGED_DEVICE_BYTES_PER_SAMPLE, STAGED_DEVICE_MIB = 13, 100

# ---- Assumed ----
CORE_FLOPS = 5e9  # The measured core, as BOINC's benchmark would rate it.
SLOWEST_CORE = 10  # Times slower than that core, and still to finish in time.
FASTEST_GPU = 2  # Times faster than the measured GPU.
UNTUNED_LENGTH = 4  # Times slower where the padded length is neither 2^n nor 3 * 2^n.
LEAST_SHARE_ON = 0.25  # Of the day, for a host that is to meet its deadlines.
LEAST_JOB_S = 60  # What the tiniest job may need, to compile kernels.
MAX_THREADS = 4
DRIVER_MIB = 256  # Host memory for an OpenCL driver.
LEAST_BOUND_MIB = 400  # A production task holds about 290 MiB with NVIDIA's driver loaded.
SCRIPT_CALL_S = 0.1  # Of a server's core, for one call of a validator script,
SCRIPT_FILE_S = 0.01  # and for each file that it is given.
SCRATCH_MIB = 64  # Disk for the checkpoint, the log and compiled kernels.

PRODUCTION_SAMPLES = 1 << 22
PRODUCTION_LENGTH = 3 * PRODUCTION_SAMPLES
PRODUCTION_TEMPLATES = 6662
PRODUCTION_TASK_S = CORE_START_S + PRODUCTION_TEMPLATES * CORE_TEMPLATE_S
PRODUCTION_UNIT_BYTES = 1168 + PRODUCTION_SAMPLES // 2
RESULT_BYTES = 8500
HOST_BYTES_PER_TEMPLATE = 64

# A card must hold the least layout beside a desktop, whether or not the data are whitened.
PLAN_CLASS_GPU_MIB = 2 * DEVICE_LEAST_UNWHITENED_MIB
# The client has room for 100 words of command line, and each task takes four.
MAX_BUNDLE = 16
DEFAULT_JOB_MINUTES = 60


@dataclass(frozen=True)
class Size:
    """Of the series that a task searches."""

    n_samples: int
    padded_length: int

    def work_share(self) -> float:
        """Of a production template's work."""
        length = self.padded_length
        power = length // 3 if length % 3 == 0 else length
        share = length * math.log2(length + 1) / (PRODUCTION_LENGTH * math.log2(PRODUCTION_LENGTH))
        return share * (UNTUNED_LENGTH if power & (power - 1) else 1)

    def memory_share(self) -> float:
        return max(self.padded_length / PRODUCTION_LENGTH, self.n_samples / PRODUCTION_SAMPLES)

    def core_seconds(self, n_templates: int) -> float:
        return self.work_share() * (CORE_START_S + n_templates * CORE_TEMPLATE_S)

    def host_mib(self) -> float:
        return HOST_MIB * self.memory_share()

    def least_device_mib(self, whitened: bool) -> int:
        least = DEVICE_LEAST_MIB if whitened else DEVICE_LEAST_UNWHITENED_MIB
        return math.ceil(least * self.memory_share())


@dataclass(frozen=True)
class StagedSize(Size):
    """Of a series that is searched in stages."""

    duration_s: float
    effort: float  # 1 for the usual orbits at depth 1.

    def core_seconds(self, n_templates: int) -> float:
        start_s = CORE_START_S * self.n_samples / PRODUCTION_SAMPLES
        return start_s + STAGED_CORE_S_PER_S * self.duration_s * self.effort

    def host_mib(self) -> float:
        return STAGED_HOST_MIB + STAGED_HOST_BYTES_PER_SAMPLE * self.n_samples / MIB

    def least_device_mib(self, whitened: bool) -> int:
        return math.ceil(STAGED_DEVICE_MIB + STAGED_DEVICE_BYTES_PER_SAMPLE * self.n_samples / MIB)


def job_bounds(sizes: Sequence[Size], n_templates: int, file_bytes: int) -> dict[str, int]:
    """create_work's options for a job that searches each series with n_templates."""
    seconds = sum(size.core_seconds(n_templates) for size in sizes)
    share = max(size.memory_share() for size in sizes)
    # The client allows the bound over the app version's speed, and a GPU version keeps its speed
    # when the task falls back. So the slowest core must fit in the fastest GPU's allowance.
    fallback = FASTEST_GPU * PRODUCTION_TASK_S / GPU_TASK_S * SLOWEST_CORE
    # One bound serves every plan class: several threads, or one thread and a driver.
    memory_mib = max(size.host_mib() for size in sizes) + max(
        HOST_MIB_PER_FURTHER_THREAD * (MAX_THREADS - 1) * share, DRIVER_MIB
    )
    memory_mib = max(memory_mib, LEAST_BOUND_MIB)
    return {
        "rsc_fpops_est": math.ceil(seconds * CORE_FLOPS),
        "rsc_fpops_bound": math.ceil(max(seconds, LEAST_JOB_S) * CORE_FLOPS * fallback),
        "rsc_memory_bound": math.ceil(memory_mib * MIB) + n_templates * HOST_BYTES_PER_TEMPLATE,
        "rsc_disk_bound": file_bytes + SCRATCH_MIB * MIB,
        "delay_bound": math.ceil(max(7 * DAY_S, seconds * SLOWEST_CORE / LEAST_SHARE_ON)),
    }


def sizing_table() -> str:
    """100,000 hosts on production work units, every job done twice."""
    cores = 100_000 * 4 * 0.5 / 2  # Four a host, on half the day, half the measured speed.
    gpus = 20_000 * 0.5 / 20  # On half the day, a twentieth of the measured speed.
    columns = []
    for bank_factor in (1, 10, 100):
        task_s = CORE_START_S + bank_factor * PRODUCTION_TEMPLATES * CORE_TEMPLATE_S
        parts = math.ceil(task_s / (DEFAULT_JOB_MINUTES * 60))
        bundle = max(1, min(MAX_BUNDLE, int(DEFAULT_JOB_MINUTES * 60 / task_s)))
        gpu_task_s = GPU_TASK_S * bank_factor / parts
        tasks = DAY_S * (cores * parts / task_s + gpus / gpu_task_s)
        jobs = tasks / bundle / 2
        validator_s = 3 * jobs * SCRIPT_CALL_S + 2 * tasks * SCRIPT_FILE_S
        columns.append(
            {
                "Templates in the bank": f"{bank_factor * PRODUCTION_TEMPLATES:,}",
                "Tasks in a bundle": f"{bundle}",
                "Parts of the bank": f"{parts}",
                "A job on the measured core (min)": f"{bundle * task_s / parts / 60:.0f}",
                "A job on the measured GPU (s)": f"{bundle * gpu_task_s:.0f}",
                "Tasks a day (millions)": f"{tasks / 1e6:.1f}",
                "Work units finished a day (millions)": f"{tasks / parts / 2e6:.2f}",
                "Jobs a second": f"{jobs / DAY_S:.0f}",
                "Down (TB a day)": f"{tasks * PRODUCTION_UNIT_BYTES / 1e12:.0f}",
                "Up (GB a day)": f"{tasks * RESULT_BYTES / 1e9:.0f}",
                "Validator: script calls a second": f"{3 * jobs / DAY_S:.0f}",
                "Validator: cores": f"{validator_s / DAY_S:.0f}",
            }
        )
    lines = [f"| {' | '.join([name, *(each[name] for each in columns)])} |" for name in columns[0]]
    return "\n".join([lines[0], "|---" * (len(columns) + 1) + "|", *lines[1:]])


if __name__ == "__main__":
    print(sizing_table())
