"""Reproduce the papers."""

from experiments.papers import maxent, satisficing
from experiments.papers.study import Study


def reproduce(overrides: list[str], only: str | None, quick: bool) -> None:
    study = Study(overrides, quick)
    for name, paper in (("maxent", maxent), ("satisficing", satisficing)):
        if only in (None, name):
            paper.reproduce(study)
    study.finish()
