# SPDX-License-Identifier: GPL-2.0-only
"""The command line that `pacunwind record` gives perf, as perf's own parser reads it."""

import os
import random
import re
import shlex
import tempfile
from collections import namedtuple
from functools import cache
from pathlib import Path

from harness import ksft, main, run

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("LINUX", "/linux")) / "tools"
FOLDER = tempfile.TemporaryDirectory()
BUILT = Path(FOLDER.name)

DEFAULT = "event=cycles/call-graph=fp/P"

# A perf of the future has this, and a modifier Z.
FUTURE = 'OPT_STRING(0, "quota", NULL, "n", "an option that takes a value"),\n'

Recording = namedtuple("Recording", "options command scope preloaded warnings")


@cache
def option_table():
    """The body of perf's table, with NULL for each variable and function that it names."""
    source = (TOOLS / "perf/builtin-record.c").read_text()
    table = re.search(r"(?s)struct option __record_options\[\] = \{\n(.*?)\n\};", source)[1]
    return re.sub(r"""(?m)("(?:\\.|[^"])*"|'.'|^#.*)|&?\b[a-z_][\w.]*""",
                  lambda match: match[1] or "NULL", table)


def build_perf(name, options="", modifiers=""):
    lexer = (TOOLS / "perf/util/parse-events.l").read_text()
    modifiers += re.search(r"(?m)^modifier_event\s+\[(\w+)\]", lexer)[1]
    (BUILT / name).mkdir(exist_ok=True)
    (BUILT / name / "options.inc").write_text(options + option_table())
    run("gcc", "-w", "-D_GNU_SOURCE", f'-DMODIFIERS="{modifiers}"',
        *(f"-DHAVE_{feature}" for feature in ("AIO_SUPPORT", "ZSTD_SUPPORT", "LIBPFM")),
        "-I", BUILT / name, "-I", TOOLS / "include", "-I", TOOLS / "lib", HERE / "perf.c",
        BUILT / "libsubcmd.a", "-o", BUILT / name / "perf")


@cache
def build():
    run("gcc", "-w", "-c", "-D_GNU_SOURCE", "-I", TOOLS / "include", TOOLS / "lib/str_error_r.c",
        TOOLS / "lib/string.c", TOOLS / "lib/ctype.c", *TOOLS.glob("lib/subcmd/*.c"),
        cwd=BUILT)
    run("ar", "rcs", "libsubcmd.a", *BUILT.glob("*.o"), cwd=BUILT)
    build_perf("present")
    build_perf("future", FUTURE, "Z")


def split(lines):
    end = lines.index("--")
    return lines[:end], lines[end + 1:]


def by_perf(argv):
    """The options and the command, or None if perf refuses the line."""
    result = run(BUILT / "present/perf", "record", *argv, status=None)
    return None if result.returncode else split(result.stdout.splitlines())


def rewrite(argv, perf="present", max_depth=127, status=0):
    env = {**os.environ, "PATH": f"{BUILT / perf}:{os.environ['PATH']}"}
    return run("rewrite", max_depth, *argv, env=env, status=status)


def record(line, **kwargs):
    result = rewrite(shlex.split(line) if isinstance(line, str) else line, **kwargs)
    scope, preloaded, *lines = result.stdout.splitlines()
    return Recording(*split(lines), scope, preloaded, result.stderr)


def check_same_reading(argv):
    """Apart from the call graphs, perf must read our line as the user's, or refuse both."""
    def without_call_graphs(options):
        return [re.sub(r"/call-graph=fp.*/", "", option) for option in options
                if not re.match(r"g$|!?call-graph", option) and option != DEFAULT]

    expected = by_perf(argv)
    if not expected:
        assert rewrite(argv, status=None).returncode in (2, 129), argv
        return False

    ours = record(argv)
    assert ours.command == expected[1] and ours.preloaded == "".join(ours.command[:1]), argv
    assert without_call_graphs(ours.options) == without_call_graphs(expected[0]), argv

    events = [option for option in ours.options if option.startswith("event=")]
    assert all("call-graph=fp" in event for event in events), argv
    if not any(option.startswith("pfm-events=") for option in ours.options):
        assert events and not any(re.match("g$|call-graph", o) for o in ours.options), argv
    return True


def long_names():
    return re.findall(r"""OPT_\w+\((?:0|'.'), "([\w-]+)\"""", option_table())


def test_the_workload_gets_only_its_own_arguments():
    for line, options, command in [
        ("--all-user prog run -- x", [DEFAULT, "all-user"], "prog run -- x"),
        ("--mmap-pages 8 prog", [DEFAULT, "mmap-pages=8"], "prog"),
        ("--switch-output prog -- x", [DEFAULT, "switch-output"], "prog -- x"),
        ("prog -e x -g", [DEFAULT], "prog -e x -g"),
        ("-o -- -- -prog", [DEFAULT, "output=--"], "-prog"),
        ("-v - x", [DEFAULT, "verbose"], "- x"),
        ("-gvF99 -o -g -z3 -- prog", [DEFAULT, "verbose", "freq=99", "output=-g",
                                      "compression-level=3"], "prog"),
    ]:
        assert record(line)[:2] == (options, command.split()), line


def test_every_option_is_read_as_perf_reads_it():
    letters = re.findall(r"OPT_\w+\('(.)'", option_table())
    assert len(long_names()) > 60 and len(letters) > 25

    for word in [f"--{name}" for name in long_names()] + [f"-{letter}" for letter in letters]:
        assert check_same_reading([word, "1", "prog", "-g", "--", "x"]), word


def test_random_lines_are_read_as_perf_reads_them():
    rng = random.Random(1)
    names, letters = long_names(), re.findall(r"OPT_\w+\('(.)'", option_table())

    def word():
        name = rng.choice(names)
        name = rng.choice([name] * 4 + [f"no-{name}", name.removeprefix("no-")])
        name = name[:rng.choice([None, rng.randint(1, len(name))])]
        cluster = "".join(rng.choices(letters + ["g"] * 5, k=rng.randint(1, 3)))
        return rng.choice([f"--{name}"] * 4 + [f"--{name}=1", f"-{cluster}", f"-{cluster}", "1"])

    lines = [[word() for _ in range(rng.randint(1, 3))] + rng.choice([[], ["--"]]) + ["1", "prog"]
             for _ in range(400)]

    # perf crashes on --no-event.
    lines = [argv for argv in lines if "!event" not in (by_perf(argv) or [[]])[0]]
    accepted = sum(map(check_same_reading, lines))
    ksft.print_msg(f"perf accepts {accepted} of {len(lines)} lines")
    assert min(accepted, len(lines) - accepted) > 50


def test_abbreviations():
    assert record("--ev cs --call fp,9 --qui prog")[:2] == \
        (["event=cs/call-graph=fp,max-stack=9/", "quiet"], ["prog"])
    assert record("--all-cp prog").scope == "all"
    assert record("--pi=7 prog").scope == "7"


def test_what_is_profiled():
    for line, scope in [("prog", "descendants"), ("", "all"), ("-v --", "all"),
                        ("-e a:b_c --filter 'x > 1' -a prog", "all"),
                        ("-e a:b_c --filter -a prog", "descendants"),
                        ("-a --no-all-cpus prog", "descendants"), ("-vC0 prog", "all"),
                        ("-u me prog", "all"), ("-p 1,2", "1,2"), ("-t 3 prog", "3"),
                        ("-p 1 -t 3", "1"), ("-a -p 1", "1"), ("-p 1 --no-pid", "all")]:
        assert record(line).scope == scope, line


def test_a_newer_perf_is_followed():
    assert record("--quota 5 -e cs:uZ prog", perf="future")[:2] == \
        (["quota=5", "event=cs/call-graph=fp/uZ"], ["prog"])
    assert record("-e cs:uZ prog").options == ["event=cs:uZ/call-graph=fp/"]

    assert record("--qu prog").options == [DEFAULT, "quiet"]
    assert "more than one" in rewrite(["--qu", "prog"], perf="future", status=2).stderr


def test_events():
    for given, expected in {
        "cs,faults:k": "cs/T/,faults/T/k",
        "cycles:ppp,cycles:uH,cycles:": "cycles/T/ppp,cycles/T/uH,cycles/T/",
        "pmu//u,pmu/a=1,b/": "pmu/T/u,pmu/a=1,b,T/",
        "name{cs:u,pmu/a/}:S,{r11}": "name{cs/T/u,pmu/a,T/}:S,{r11/T/}",
        "{ cs:u , faults }": "{cs/T/u,faults/T/}",
        "sched:sched_switch:k,sched:*,1:0x2": "sched:sched_switch/T/k,sched:*/T/,1:0x2/T/",
        "probe_app:keep,probe_app:main": "probe_app:keep/T/,probe_app:main/T/",
        "mem:0x10/8:w:u,mem:0x10:rw,mem:16/4/name=a/":
            "mem:0x10/8:w/T/u,mem:0x10:rw/T/,mem:16/4/name=a,T/",
        "cs/call-graph=no/": "cs/call-graph=no/",
        "cs/name='a,call-graph=b'/": "cs/name='a,call-graph=b',T/",
    }.items():
        assert record(["-e", given]).options == \
            ["event=" + expected.replace("T/", "call-graph=fp/")], given


def test_pfm_events_get_stacks_and_no_default_event():
    ours = record("--call-graph fp,9 --pfm-events ev:u prog")
    assert ours.options == ["call-graph=fp,9", "pfm-events=ev:u"]
    assert "false first caller" in ours.warnings


def test_depths():
    for line, terms in [("--call-graph fp,32", ",max-stack=32"), ("-g --call-graph fp", ""),
                        ("--call-graph=fp,0x20", ",max-stack=32"),
                        ("--call-graph fp,127", ",max-stack=127")]:
        ours = record(f"{line} -e cs prog")
        assert (ours.options, ours.warnings) == ([f"event=cs/call-graph=fp{terms}/"], ""), line

    assert record("--call-graph fp,32 -e cs/max-stack=8/").options == \
        ["event=cs/max-stack=8,call-graph=fp/"]
    for mode in "dwarf", "lbr", "fp,defer":
        ours = record(f"--call-graph {mode} prog")
        assert ours.options == [DEFAULT] and f"ignoring --call-graph {mode}" in ours.warnings


def test_a_depth_above_the_sysctl_names_it():
    assert record("--call-graph fp,512 prog").options == [DEFAULT]
    assert record("-e cs/max-stack=512,period=2/").options == \
        ["event=cs/max-stack=127,period=2,call-graph=fp/"]
    for line in "--call-graph fp,512", "-e cs/max-stack=512/":
        warnings = record(line).warnings
        assert "kernel.perf_event_max_stack=512" in warnings, line
        assert "perf script --max-stack 512" in warnings, line

    ours = record("--call-graph fp,512 -e cs", max_depth=1024)
    assert ours.options == ["event=cs/call-graph=fp,max-stack=512/"]
    assert "perf_event_max_stack" not in ours.warnings and "--max-stack 512" in ours.warnings


def test_bad_lines_are_named():
    for line, cause in [("-e", "-e needs a value"), ("-v --filter", "--filter needs a value"),
                        ("--frobnicate prog", "unknown option --frobnicate"),
                        ("-vY prog", "unknown option -Y"), ("--all prog", "more than one")]:
        assert cause in rewrite(line.split(), status=2).stderr, line


def test_a_perf_that_does_not_work_is_quoted():
    Path("perf").write_text("#!/bin/sh\necho 'no perf for this kernel' >&2; exit 2\n")
    os.chmod("perf", 0o755)
    assert "no perf for this kernel" in rewrite(["-a"], perf=os.getcwd(), status=1).stderr


if __name__ == "__main__":
    main(globals(), build)
