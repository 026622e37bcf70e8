"""Subprocesses, a fork, a thread and a signal."""

import os
import signal
import subprocess
import sys
import threading


def on_signal(number: int, _frame: object) -> None:
    print("signal", number, flush=True)


def write_squares(count: int) -> None:
    with open("squares", "w") as file:
        file.writelines(f"{n * n}\n" for n in range(count))


signal.signal(signal.SIGUSR1, on_signal)
signal.raise_signal(signal.SIGUSR1)
thread = threading.Thread(target=write_squares, args=(100,))
thread.start()
thread.join()
child = subprocess.run([sys.executable, "-ISc", "print(input()[::-1]); 1 / 0"], input=b"child")
print(child.returncode, subprocess.run(["sh", "-c", "kill -TERM $$"]).returncode, flush=True)
if os.fork() == 0:
    os._exit(9)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
