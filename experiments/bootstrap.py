"""Start a command from a checkout, whether or not its .venv is activated. Only the standard library is needed here."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn


def start(command: str) -> NoReturn:
    venv = Path(__file__).resolve().parents[1] / ".venv"
    if not all(map(find_spec, ("hydra", "numba", "mlflow"))):
        if not venv.is_dir() or Path(sys.prefix).resolve() == venv.resolve():
            sys.exit("regretlab's dependencies are not installed. Run: make setup")
        python = str(venv / "bin" / "python")
        os.execv(python, [python, *sys.argv])

    from experiments.cli import main

    main([command, *sys.argv[1:]])
