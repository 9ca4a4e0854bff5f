#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Context accesses, as bpflens and the verifier see them."""

import os
import re

from harness import ksft, main
from lib import HERE, SAMPLES, load, predict, require_guest

PROBLEMS = {"FAIL moved-context", "FAIL indexed-context"}


def compare(path):
    """Returns how many programs there are, and how many both refuse."""
    answers, problems = load(path), predict(path)
    refused = {name: why for name, why in answers.items() if why.startswith("refused")}
    ksft.print_msg(f"{path.name}: {len(answers)} programs, {len(refused)} refused")

    assert refused.keys() == problems.keys(), \
        {name: (answers[name], problems.get(name)) for name in refused.keys() ^ problems.keys()}
    for name, why in refused.items():
        assert re.search("(modified|variable|negative offset) ctx", why), (name, why)
        assert problems[name] <= PROBLEMS, (name, problems[name])
    return len(answers), len(refused)


def test_each_struct_needs_the_header():
    # Later kernels do not rewrite the accesses to bpf_cgroup_dev_ctx, and so allow it.
    refused = 11 if os.uname().release.startswith("6.12.") else 10
    assert compare(SAMPLES / "context-plain.bpf.o") == (11, refused)
    assert compare(SAMPLES / "context.bpf.o") == (11, 0)


def test_other_uses():
    count, without = compare(HERE / "contexts-plain.bpf.o")
    _, with_header = compare(HERE / "contexts.bpf.o")
    assert count >= 40 and count > without > with_header > 0


main(globals(), require_guest)
