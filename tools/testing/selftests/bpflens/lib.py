# SPDX-License-Identifier: GPL-2.0-only
"""Asking both bpflens and the running kernel about a BPF object."""

import json
import os
import shutil
from pathlib import Path

from harness import Skip, require_programs, require_root, run

HERE = Path(__file__).resolve().parent
SAMPLES = Path(shutil.which("bpftry") or ".").parent
VMLINUX = "/sys/kernel/btf/vmlinux"


def require_guest():
    require_root()
    require_programs("bpflens", "bpftry")
    if not os.path.exists(VMLINUX):
        raise Skip("needs CONFIG_DEBUG_INFO_BTF")


def load(path):
    """What each program gave, or what the verifier said of it."""
    result = run("bpftry", path, status=None)
    assert result.returncode in (0, 1), result.stderr
    return dict(line.split(" ", 1) for line in result.stdout.splitlines())


def predict(path, *modules):
    """The problems of each program that has any."""
    result = run("bpflens", "check", path, "--json",
                 "--target=" + ",".join([f"running={VMLINUX}", *modules]), status=None)
    assert result.returncode in (0, 1), result.stderr
    problems = {}
    for finding in json.loads(result.stdout)[0]["results"][0]["findings"]:
        problems.setdefault(finding["program"], set()).add(
            f"{finding['verdict']} {finding['problem']}")
    return problems
