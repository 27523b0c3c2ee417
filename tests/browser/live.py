"""Voilà and JupyterLab on this machine alone, away from the user's settings and files."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

DEMOS = Path(__file__).parents[2] / "nbs" / "demos"
HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def wait_until_listening(server, port, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as knock:
            if knock.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.2)
    raise RuntimeError(f"the server did not start:\n{log.read_text()}")


@contextmanager
def serving(folder, module, options):
    """Serve a copy of the demos in `folder`, and give a function from a path to its address."""
    port, token, log = free_port(), secrets.token_hex(16), folder / "server.log"
    shutil.copytree(DEMOS, folder / "demos")
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
        "JUPYTER_TOKEN": token,
    }
    command = [sys.executable, "-m", module, "--no-browser", f"--port={port}", *options]
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder / "demos", env=environment, stdout=output, stderr=output
        ) as server,
    ):
        try:
            wait_until_listening(server, port, log)
            yield lambda path: f"http://{HOST}:{port}/{path}?token={token}"
        finally:
            server.terminate()


def voila(folder):
    return serving(folder, "voila", [f"--Voila.ip={HOST}", "--token"])


def jupyterlab(folder):
    options = [
        *["--allow-root", f"--ip={HOST}", "--LabApp.news_url="],
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    return serving(folder, "jupyterlab", options)
