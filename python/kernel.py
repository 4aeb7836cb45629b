"""Starts an ipykernel that has the agent's overlay. Its arguments are the kernel's folder and its idle limit in seconds."""

import json
import math
import os
import signal
import sqlite3
import sys
import threading
import time
from pathlib import Path

NO_IPYKERNEL = 3


def end_when_idle(shell, seconds):
    deadline = time.time() + seconds

    def end_in(delay):
        nonlocal deadline
        deadline = time.time() + delay

    shell.events.register("pre_execute", lambda: end_in(math.inf))
    shell.events.register("post_execute", lambda: end_in(seconds))

    def watch():
        while time.time() < deadline:
            time.sleep(min(60, seconds / 4))
        os.killpg(0, signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def main(folder, idle_seconds):
    # The system frees this lock however the process ends, so it says what a pid cannot after a reboot.
    lock = sqlite3.connect(folder / "lock", isolation_level=None)
    lock.execute("BEGIN EXCLUSIVE")
    try:
        from ipykernel.kernelapp import IPKernelApp
    except ImportError as error:
        if error.name != "ipykernel":
            raise
        print(sys.executable)
        sys.exit(NO_IPYKERNEL)
    import outlast_overlay

    sys.path[:] = [path for path in sys.path if Path(path) != Path(__file__).parent]
    app = IPKernelApp.instance()
    # Jedi takes seconds to load, and the names to complete are all live.
    app.initialize(["-f", str(folder / "connection.json"), "--IPCompleter.use_jedi=False"])
    outlast_overlay.install(app.shell, folder)
    end_when_idle(app.shell, idle_seconds)

    facts = {"pid": os.getpid(), "python": sys.executable, "version": sys.version.split()[0], "cwd": os.getcwd()}
    (folder / "staged").write_text(json.dumps({**facts, "started_at": int(time.time() * 1000)}))
    (folder / "staged").rename(folder / "kernel.json")
    app.start()


main(Path(sys.argv[1]), float(sys.argv[2]))
