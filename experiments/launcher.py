"""Hand a sweep to Hydra's own entry point, for its plug-ins (submitit) and its flags (--cfg, --info)."""

import sys
from pathlib import Path
from statistics import fmean

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from bandits.catalog import CONF
from experiments.compose import add_user_folder, to_job


def _job(config: DictConfig) -> float | None:
    """It may be on another machine, so it leaves MLflow to the parent. A sweeper gets the mean regret."""
    from experiments.execute import execute

    settings = HydraConfig.get()
    for folder in settings.searchpath:
        add_user_folder(Path(folder.removeprefix("file://")))
    job = to_job(config, settings.runtime.choices)
    job.tracking.enabled = False
    regrets = [header["metrics"].get("regret") for header in execute([job]).finished]
    return fmean(regrets) if regrets and None not in regrets else None


def hand_to_hydra(arguments: list[str]) -> None:
    sys.argv = [sys.argv[0], *arguments]
    hydra.main(str(CONF), "config", "1.3")(_job)()
