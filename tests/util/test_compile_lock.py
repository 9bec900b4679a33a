import subprocess
import sys

import pytest

PROGRAM = """
import sys
from graphium.util.jit import compiled

@compiled
def total(count):
    return sum([n * n for n in range(count)])

print("ready", flush=True)
sys.stdin.read()
print(total(4), len(total.stats.cache_misses))
"""


@pytest.mark.slow
def test_processes_that_start_together_compile_once(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, program], **pipes) as first,
        subprocess.Popen([sys.executable, program], **pipes) as second,
    ):
        assert [first.stdout.readline(), second.stdout.readline()] == ["ready\n"] * 2
        first.stdin.close()
        second.stdin.close()
        assert sorted([first.stdout.read(), second.stdout.read()]) == ["14 0\n", "14 1\n"]
