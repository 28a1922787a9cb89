"""Install the peer libraries, and print the rows that compare SCRM with them."""

import os
import subprocess
from pathlib import Path

from benchmarks.timing import ROOT
from scrm_core.formatting import format_number

PEERS_DIRECTORY = ROOT / "benchmarks" / "peers"
# No peer installs from wheels on Python 3.15, and mealpy pins a NumPy that has none past 3.12.
_PEER_PYTHON_VERSIONS = {"-mealpy": "3.12"}


def prepare_peer_python(suffix: str = "") -> Path:
    """Install `requirements{suffix}.txt` in its own environment, and return its interpreter.

    Separate environments keep the peers from constraining SCRM or each other.
    """
    directory = Path(f"{os.environ.get('SCRM_PEERS', ROOT / 'benchmarks' / '.peers')}{suffix}")
    uv_command, python_path = os.environ.get("UV", "uv"), directory / "bin" / "python"
    if not directory.exists():
        version = _PEER_PYTHON_VERSIONS.get(suffix, "3.14")
        subprocess.run([uv_command, "venv", "--quiet", "--python", version, directory], check=True)
    requirements_path = PEERS_DIRECTORY / f"requirements{suffix}.txt"
    subprocess.run(
        [uv_command, "pip", "install", "-q", "-p", python_path, "-r", requirements_path], check=True
    )
    return python_path


def print_comparison(
    task: str, peer: str, scrm_seconds: float, peer_seconds: float, quality: str
) -> None:
    """Print a Markdown row with both times and their ratio, to two significant digits.

    `quality` gives the values as "SCRM / peer". `make bench` collects the rows that contain "×".
    """
    cells = " | ".join(
        format_number(float(f"{value:.2g}"))
        for value in (scrm_seconds, peer_seconds, peer_seconds / scrm_seconds)
    )
    print(f"| {task} | {peer} | {cells}× | {quality} |", flush=True)
