import subprocess
import sys
import threading
import time

import psutil
import pytest

from jtool import threads

SECOND = """
import os, sys
from jtool import JtoolError, second_process
second_process.usable_cores = lambda: 2
with second_process.started(["json"]):
    other = second_process.call(os.getpid)
    print(other, flush=True)
    input()
    try:
        second_process.call(os._exit, 1)
    except JtoolError as error:
        sys.exit(str(error))
"""


def test_an_error_stops_the_calls_that_run_and_those_that_wait():
    begun, running = [], threading.Event()

    def work(number):
        begun.append(number)
        if number == 0:
            running.wait()
            raise ValueError("the first")
        running.set()
        while True:
            threads.stop_if_asked()
            time.sleep(0.001)

    with pytest.raises(ValueError, match="the first"):
        list(threads.in_order(work, range(50), threads=2))
    assert len(begun) <= 3


@pytest.mark.parametrize("killed", ["first", "second"])
def test_the_two_processes_end_together(killed):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", SECOND], text=True, **pipes) as first:
        second = psutil.Process(int(first.stdout.readline()))
        assert second.pid != first.pid
        if killed == "first":
            first.kill()
        errors = first.communicate("\n", timeout=30)[1]  # which waits for both to close the pipes
    assert first.returncode and ("lack of memory" in errors) == (killed == "second")
