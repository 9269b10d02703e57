"""Set up lpscore in .venv and run it. Needs only Python 3.11 or later.

python run.py demo      any lpscore command
python run.py test      the tests; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

root = Path(__file__).resolve().parent
home = root / ".venv"
python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
testing = sys.argv[1:2] == ["test"]
installed = home / ("installed-with-tests" if testing else "installed")
project = (root / "pyproject.toml").read_bytes()

if not installed.exists() or installed.read_bytes() != project:
    print(f"Installing lpscore into {home}", file=sys.stderr, flush=True)
    if not python.exists():
        venv.create(home, with_pip=True)
    wanted = ".[test]" if testing else "."
    if subprocess.call([python, "-m", "pip", "install", "--quiet", "-e", wanted], cwd=root):
        sys.exit("The installation failed; pip's message is above.")
    installed.write_bytes(project)

if testing:
    sys.exit(subprocess.call([python, "-m", "pytest", "-n", "auto", *sys.argv[2:]], cwd=root))
sys.exit(subprocess.call([python, "-m", "lpscore", *sys.argv[1:]]))
