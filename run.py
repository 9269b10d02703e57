"""Set up lpscore in .venv and run it. Needs only the Python that .python-version names.

python run.py demo      any lpscore command
python run.py test      the quick tests; further arguments, such as -m slow, go to pytest
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

root = Path(__file__).resolve().parent
home = root / ".venv"
python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
testing = sys.argv[1:2] == ["test"]
installed = home / ("installed-with-tests" if testing else "installed")
project = (root / "pyproject.toml").read_bytes()


def pinned_python() -> list[str]:
    """The command for the newest Python that every dependency has a build for."""
    version = (root / ".python-version").read_text("utf-8").strip()
    if sys.version.startswith(f"{version}."):
        return [sys.executable]
    return ["py", f"-{version}"] if os.name == "nt" else [f"python{version}"]


if not installed.exists() or installed.read_bytes() != project:
    print(f"Installing lpscore into {home}", file=sys.stderr, flush=True)
    if not python.exists():
        command = pinned_python()
        if not shutil.which(command[0]) or subprocess.call(
            [*command, "-m", "venv", home], cwd=root
        ):
            sys.exit(f"Cannot make {home} with `{' '.join(command)}`. Is that Python installed?")
    wanted = ".[test]" if testing else "."
    if subprocess.call([python, "-m", "pip", "install", "--quiet", "-e", wanted], cwd=root):
        sys.exit("The installation failed; pip's message is above.")
    installed.write_bytes(project)

if testing:
    options = ["-n", "auto", "-m", "not slow", *sys.argv[2:]]
    sys.exit(subprocess.call([python, "-m", "pytest", *options], cwd=root))
sys.exit(subprocess.call([python, "-m", "lpscore", *sys.argv[1:]]))
