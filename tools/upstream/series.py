# SPDX-License-Identifier: GPL-2.0-only
"""series.py KERNEL OUT 'NAME <EMAIL>' BASE-COMMIT

Make patch series from the steps in the folders beside this file, which
Documentation/process/upstream.rst describes. Each series is committed to a scratch
repository that has only the kernel's files that it touches.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
TAG = "Assisted-by: LLM"
KERNEL_CHECKS = """
The C files in arch/ and drivers/ were also checked with sparse and W=1,
and those that are new with kernel-doc.
"""

KERNEL_C = re.compile(r"^(arch|drivers)/.*\.c$", re.MULTILINE)
INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)
OUT_OF_TREE = re.compile(r"^\.\. out of tree\n.*?(^\.\. in tree\n\n|\Z)", re.MULTILINE | re.DOTALL)
KUNIT_GLUE = re.compile(r"\n(config \w+|obj-\$\(CONFIG_\w+)_KUNIT_TEST.*", re.DOTALL)


class Misfit(Exception):
    """The kernel is not as a step expects."""


def read_template(path: Path) -> str:
    """Without its licence tag."""
    return path.read_text().split("\n", 1)[1]


@dataclass
class Step:
    message: str
    patterns: list[str]
    diff: str

    @classmethod
    def read(cls, path: Path) -> "Step":
        message, rest = read_template(path).split("\n---\n", 1)
        head, marker, diff = rest.partition("diff --git ")
        return cls(message, head.replace("Add:", "").split(), marker + diff)

    def kernel_files(self) -> list[str]:
        edited: list[str] = re.findall(r"^--- a/(.*)", self.diff, re.MULTILINE)
        return edited + ["MAINTAINERS"] * ("MAINTAINERS" in self.patterns)


class Series:
    def __init__(self, folder: Path, scratch: Path, author: str) -> None:
        self.folder, self.scratch, self.author = folder, scratch, author
        name, _, email = author.removesuffix(">").rpartition(" <")
        self.identity = ["-c", f"user.name={name}", "-c", f"user.email={email}"]
        self.steps = [Step.read(path) for path in sorted(folder.glob("*.step"))]

    def git(self, *argv: str | Path, text: str = "") -> str:
        result = subprocess.run(["git", *self.identity, *argv], cwd=self.scratch, input=text,
                                text=True, capture_output=True, check=False)
        if result.returncode:
            raise Misfit(result.stderr.replace("error: ", "").strip())
        return result.stdout

    def changes_kernel_c(self, since: str) -> bool:
        """sparse runs on that code only, so no other patch may name it."""
        return bool(KERNEL_C.search(self.git("diff", "--cached", "--name-only", since)))

    def stage(self) -> None:
        self.git("add", "--all", "--force")

    def commit(self, message: str) -> None:
        self.git("commit", "--allow-empty", "--file=-", text=message)

    def put(self, name: str, source: Path, text: str) -> None:
        (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (self.scratch / name).write_text(text)
        (self.scratch / name).chmod(0o755 if os.access(source, os.X_OK) else 0o644)

    def add(self, source: Path, kernel: Path) -> None:
        """One of our files, and those of our headers that it needs."""
        name, text = str(source.relative_to(TOP)), source.read_text()
        is_new = not (self.scratch / name).exists()
        if is_new and (kernel / name).exists():
            raise Misfit(f"{name}: the tree has that file already")

        if source.suffix == ".rst":
            text = OUT_OF_TREE.sub("", text).rstrip() + "\n"
        elif source.name in ("Kconfig", "Makefile") and is_new:
            # The step that adds the tests names these files again.
            text = KUNIT_GLUE.sub("", text)
        self.put(name, source, text)

        for header in INCLUDE.findall(text) if is_new else []:
            path = Path(os.path.normpath(source.parent / header))
            if path.exists() and not (self.scratch / path.relative_to(TOP)).exists():
                self.add(path, kernel)

    def add_maintainer(self) -> None:
        """The entries of MAINTAINERS are in alphabetical order, after its preface."""
        entry = read_template(self.folder / "MAINTAINERS").replace("@AUTHOR@", self.author)
        text = (self.scratch / "MAINTAINERS").read_text()
        for title in re.finditer(r"(?<=\n\n)([^\t\n]+)\n[A-Z]:\t", text):
            if title[1].upper() > entry.split("\n")[0]:
                text = text[:title.start()] + entry + "\n" + text[title.start():]
                (self.scratch / "MAINTAINERS").write_text(text)
                return
        raise Misfit("MAINTAINERS: it has no entries")

    def take(self, step: Step, kernel: Path) -> None:
        if step.diff:
            self.git("apply", "-C1", text=step.diff)
        for pattern in step.patterns:
            if pattern == "MAINTAINERS":
                self.add_maintainer()
                continue
            sources = sorted(path for path in TOP.glob(pattern) if path.is_file())
            assert sources, f"nothing matches {pattern}"
            for source in sources:
                self.add(source, kernel)
        self.stage()
        tools = " sparse" if self.changes_kernel_c("HEAD") else ""
        self.commit(f"{step.message}\n\n{TAG}{tools}\n")

    def write(self, kernel: Path, out: Path, base: str) -> None:
        self.git("init")
        for name in {name for step in self.steps for name in step.kernel_files()}:
            if (kernel / name).exists():
                self.put(name, kernel / name, (kernel / name).read_text())
        self.stage()
        self.commit("The kernel")

        for number, step in enumerate(self.steps, 1):
            try:
                self.take(step, kernel)
            except Misfit as cause:
                subject = step.message.split("\n")[0]
                raise Misfit(f'patch {number}, "{subject}", does not fit:\n{cause}') from None

        prefix, cover = read_template(self.folder / "cover").split("\n", 1)
        cover += "\n" + read_template(HERE / "origin")
        if self.changes_kernel_c(f"HEAD~{len(self.steps)}"):
            cover += KERNEL_CHECKS
        (self.scratch / ".git/cover").write_text(cover)
        self.git("format-patch", f"-{len(self.steps)}", "--cover-letter", "--zero-commit",
                 "--description-file=.git/cover", "--cover-from-description=subject",
                 "--no-signature", f"--subject-prefix={prefix}", "-o", out)
        if base:
            with open(out / "0000-cover-letter.patch", "a") as letter:
                letter.write(f"base-commit: {base}\n")


def main(kernel: Path, out: Path, author: str, base: str) -> int:
    status = 0
    for folder in sorted(cover.parent for cover in HERE.glob("*/cover")):
        shutil.rmtree(out / folder.name, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            series = Series(folder, Path(scratch), author)
            try:
                series.write(kernel, out / folder.name, base)
                print(f"{folder.name}: {len(series.steps)} patches")
            except Misfit as cause:
                print(f"{folder.name}: {cause}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]))
