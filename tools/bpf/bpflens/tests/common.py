# SPDX-License-Identifier: GPL-2.0-only
"""Compiling for BPF, and asking bpflens about the result."""

import json
from pathlib import Path

from harness import run

HERE = Path(__file__).resolve().parent
TOOL = HERE.parent
SAMPLES = TOOL.parents[2] / "samples/bpflens"
KERNELS = {"6.12": "/kernel/Image", "6.1": "/bpf/old.Image"}
DEBIAN_TOOLS = sorted(Path("/bpf/tools/usr/sbin").iterdir())

CLANG = ["clang-19", "--target=bpf", "-O2", "-g", f"-I{TOOL}/include", "-idirafter",
         "/usr/include/" + run("gcc", "-print-multiarch").stdout.strip()]

PRELUDE = """
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#pragma clang attribute push (__attribute__((preserve_access_index)), apply_to = record)
%s
#pragma clang attribute pop
#define PROGRAM(name) SEC("raw_tp") int name(void *ctx)
#define P ((struct s *)bpf_get_current_task())
#line 1 "test.c"
"""


def build(types, code, *flags, name="test.o"):
    """An object. In its code, P points to a struct s."""
    run(*CLANG, *flags, "-c", "-xc", "-", "-o", name, input=PRELUDE % types + code)
    return name


def kernel(types, *flags, name="kernel.o"):
    """A target that has a struct s."""
    run(*CLANG, *flags, "-c", "-xc", "-", "-o", name, input=types + "struct s s;")
    return name


def check(*argv, **targets):
    """The report. The exit status has to agree with it."""
    options = [f"--target={name}={path}" for name, path in targets.items()]
    result = run("bpflens", "check", "--json", *argv, *options, status=None)
    assert result.returncode in (0, 1), result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == any(r["findings"] for o in report for r in o["results"])
    return report


def findings(*argv, **targets):
    return [f for r in check(*argv, **targets)[0]["results"] for f in r["findings"]]


def verdicts(*argv, **targets):
    return sorted((f["program"] or "", f["verdict"], f["problem"])
                  for f in findings(*argv, **targets))
