#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Follows the tutorial as a reader does, and reports as the kselftest runner does.

The page's one command for the host gives the guest's prompt. Each command for the guest is typed
there, and must print what the page shows, apart from process ids and small changes of size.
"""

import re
import subprocess
from pathlib import Path

PROMPT = "vm# "
GREETING = "powers off"
SLACK_MIB = 24
MIB = {"B": 2**-20, "K": 2**-10, "M": 1, " MiB": 1, "G": 2**10}
SIZE = re.compile(r"(\d+(?:\.\d+)?)( MiB|[BKMG])\b")

# Process ids, CPUs, and what follows from the sizes.
VARYING = re.compile(r"(Process|CPU) \d+|[#.]{10} +\d+%|\[[AB.]+\]|\d+ of \d+ KiB")

# A reader takes longer to type than a job in the background takes to fill its memory.
SETTLE = "until grep -q pipe_write /proc/$(pidof dd)/wchan; do sleep 0.1; done 2>/dev/null"


class Rebooted(Exception):
    """The guest has been started again after a fault of the emulator."""


def read_page():
    """Returns the command for the host, and each command for the guest with its output."""
    page = Path("Documentation/tutorial.md").read_text()
    steps = []
    for block in re.findall(r"^```.*?\n(.*?)^```", page, re.M | re.S):
        before, *commands = re.split(rf"^(?:\$ |{PROMPT})", block, flags=re.M)
        assert not before, f"a block does not begin with a prompt: {before}"
        steps += [command.split("\n", 1) for command in commands]
    return steps[0][0], steps[1:]


def resembles(output, shown):
    def words(text):
        return SIZE.sub("SIZE", VARYING.sub("", text)).split()

    def sizes(text):
        return [float(number) * MIB[unit] for number, unit in SIZE.findall(text)]

    return words(output) == words(shown) and all(
        abs(one - other) <= SLACK_MIB
        for one, other in zip(sizes(output), sizes(shown), strict=True)
    )


def read_to_prompt(guest):
    data = b""
    while not data.endswith(PROMPT.encode()) and (more := guest.stdout.read(1)):
        data += more
    text = data.decode().removesuffix(PROMPT)
    # Escape sequences and lines of progress leave nothing on a terminal.
    return re.sub(r".*\r", "", re.sub(r"\033\[[0-9;]*[A-Za-z]|\r+(?=\n)", "", text))


def enter(guest, command):
    guest.stdin.write(command.encode() + b"\n")
    output = read_to_prompt(guest)
    if GREETING in output:
        raise Rebooted
    # The terminal echoes the command, and may wrap it.
    return re.sub("\n?".join(map(re.escape, command)) + "\n", "", output, count=1)


def follow(guest, steps):
    outputs = []
    try:
        for command, _ in steps:
            outputs.append(enter(guest, command))
            if command.endswith("&"):
                enter(guest, SETTLE)
    except Rebooted:
        return follow(guest, steps)
    return outputs


def main():
    start, steps = read_page()
    print("# selftests: memoryids: tutorial", f"# 1..{len(steps)}", sep="\n")
    pipe = subprocess.PIPE
    with subprocess.Popen(start, shell=True, stdin=pipe, stdout=pipe, bufsize=0) as guest:
        read_to_prompt(guest)
        outputs = follow(guest, steps)
    for number, ((command, shown), output) in enumerate(zip(steps, outputs, strict=True), 1):
        good = resembles(output, shown)
        if not good:
            print("# The page shows:", shown, "# The guest printed:", output, sep="\n")
        print("#", "ok" if good else "not ok", number, command)
    print("not ok" if guest.returncode else "ok", "1 selftests: memoryids: tutorial")


if __name__ == "__main__":
    main()
