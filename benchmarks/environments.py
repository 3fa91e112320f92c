"""An environment of its own for each tool, and the settings that keep each off the network."""

import os
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / "benchmarks" / ".peers"
_CLOSED = socket.socket()
_CLOSED.bind(("127.0.0.1", 0))  # it never listens, and no other program can take its port
NOWHERE = f"http://127.0.0.1:{_CLOSED.getsockname()[1]}"

OFFLINE = {
    "ANONYMIZED_TELEMETRY": "false",
    "BRAINTRUST_API_URL": NOWHERE,
    "BRAINTRUST_APP_URL": NOWHERE,
    "CONFIDENT_BASE_URL": NOWHERE,
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DO_NOT_TRACK": "1",
    "ERROR_REPORTING": "0",
    "LANGSMITH_ENDPOINT": NOWHERE,
    "LANGSMITH_TRACING": "false",
    "LOGFIRE_IGNORE_NO_CONFIG": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # Whatever still calls out goes to a closed port on this machine.
    "HTTP_PROXY": NOWHERE,
    "HTTPS_PROXY": NOWHERE,
    "NO_PROXY": "127.0.0.1,localhost",
}


def offline_environment():
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GRADEWELL_", "PYTHON"))}
    return inherited | OFFLINE


def python_with(name, *requirements):
    """The interpreter of an environment that has these installed. gradewell is installed anew."""
    folder = HOME / name
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    install = [python, "-m", "pip", "install", "--quiet"]
    if not (folder / "ready").exists():
        print(f"Installing {name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([*install, *(requirements or [name])], check=True)
        (folder / "ready").touch()
    elif name == "gradewell":
        subprocess.run([*install, "--force-reinstall", "--no-deps", ROOT], check=True)
    return python


def version_of(python, package):
    script = f"from importlib.metadata import version; print(version({package!r}))"
    return subprocess.check_output([python, "-c", script], text=True).strip()
