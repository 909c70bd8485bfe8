"""Kinline as a user installs it: from a wheel, into an environment of its own."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
LOCK = ROOT / "constraints.txt"
_SHIPPED = ["adapters", "gateway", "memory", "personas", "kinline.py"]


def install_wheel(folder):
    """With the core dependencies alone. Returns the environment's folder."""
    environment = folder / "environment"
    venv.create(environment, symlinks=True)
    _pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (wheel,) = folder.glob("kinline-*.whl")
    _pip("--python", environment, "install", "--no-compile", "--constraint", LOCK, wheel)
    return environment


def left_out(environment):
    """The packages' tracked files, code and data alike, that were not installed."""
    tracked = subprocess.check_output(["git", "ls-files", *_SHIPPED], cwd=ROOT, text=True)
    assert "kinline.py" in tracked
    (site,) = environment.glob("lib/*/site-packages")
    return [name for name in tracked.splitlines() if not (site / name).is_file()]


def _pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-qq", *arguments], check=True, timeout=300)
