# SPDX-License-Identifier: GPL-2.0-only
"""Tracing that leaves everybody else's probes, buffers and settings as they are."""

import os
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import Skip

TRACING = Path("/sys/kernel/tracing")

# The name of this program's instance, and the group of its probes.
NAME = f"pacunwind_{os.getpid()}"


def require_events(*events):
    for event in events:
        if not (TRACING / "events" / event).exists():
            raise Skip(f"needs tracefs with the event {event}")


@contextmanager
def instance(event):
    """Yields the folder of a new trace buffer, in which EVENT is on."""
    require_events(event)
    folder = TRACING / "instances" / NAME
    folder.mkdir()
    try:
        (folder / "events" / event / "enable").write_text("1")
        yield folder
    finally:
        folder.rmdir()


def command(path, line):
    """To truncate the file would remove every probe, and it cannot seek to its end."""
    with open(os.open(path, os.O_WRONLY), "w") as file:
        file.write(f"{line}\n")


@contextmanager
def probes(kind, letter, places):
    """Define a probe, of type LETTER, for each name and place. KIND is kprobe or uprobe."""
    path = TRACING / f"{kind}_events"
    if not path.exists():
        raise Skip(f"needs CONFIG_{kind.upper()}_EVENTS")

    with ExitStack() as cleanup:
        for name, place in places.items():
            command(path, f"{letter}:{NAME}/{name} {place}")
            cleanup.callback(command, path, f"-:{NAME}/{name}")
        yield


@contextmanager
def uretprobes(places):
    with probes("uprobe", "r", places), instance(NAME):
        yield


def uprobe_hits(file):
    """How often each probe in FILE was hit."""
    lines = (line.split() for line in (TRACING / "uprobe_profile").read_text().splitlines())
    return [int(fields[-1]) for fields in lines if fields[0] == str(file)]
