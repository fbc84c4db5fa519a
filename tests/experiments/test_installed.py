"""The built wheel, outside the checkout, and the how-tos' own commands."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import ROOT


def files(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_the_wheel_reproduces_the_papers_and_writes_only_under_results(tmp_path):
    venv, work, home = tmp_path / "venv", tmp_path / "work", tmp_path / "home"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = "install", "--quiet", "--no-deps", "--no-index", next(tmp_path.glob("*.whl"))
    subprocess.run([sys.executable, "-m", "pip", "--python", venv / "bin/python", *install], check=True)
    # It borrows the dependencies. A folder named in a .pth file does not bring the checkout's editable install along.
    (next(venv.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    work.mkdir()
    home.mkdir()
    before = files(tmp_path)

    def regretlab(*arguments):
        environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        return subprocess.check_output([venv / "bin/regretlab", *arguments], cwd=work, env=environment, text=True)

    assert "Scaled-down" in regretlab("paper", "--quick", "seeds=one", "tracking.enabled=false")
    assert "lints" in regretlab("run", "-m", "env=shuttle", "policy=ucb1,lints", "steps=100")
    regretlab("report", "results")
    assert all(path.is_relative_to(work / "results") for path in files(tmp_path) - before)
    assert not (work / "results/paper").exists()
    assert (work / "results/report/index.html").exists()
    for page in ("maxent.md", "satisficing.md"):
        text = (work / "results/quick/paper" / page).read_text()
        assert "Scaled-down" in text
        figures = [work / "results/quick/paper" / name for name in re.findall(r"\]\((\w+\.png)\)", text)]
        assert len(figures) >= 4
        assert all(figure.exists() and figure.with_suffix(".pdf").exists() for figure in figures)


@pytest.mark.parametrize("page", ["your-table", "your-log", "your-policy", "library"])
def test_a_how_to_works_as_written(tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("results"))
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert blocks
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, program in (("sh", ["bash", "-ec"]), ("python", [sys.executable, "-c"])):
        script = "\n".join(code for kind, code in blocks if kind == language)
        subprocess.run([*program, script], cwd=tmp_path, env=environment, check=True, timeout=400)
