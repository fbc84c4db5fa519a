"""Configs, refusals, and what decides a run's key."""

import shutil

import pytest
from support import ROOT, command, contents, small, sweep, write_plugin

import bandits
from bandits.catalog import CONF, names, paper_of, paper_settings, read_config
from experiments.compose import Sweep
from experiments.plan import data_digests, plan
from experiments.report.results import Results
from experiments.store import Store

SIMULATED = [name for name in names("env") if name not in ("table", "logged")]


@pytest.mark.parametrize("policy", names("policy"))
def test_every_policy_runs_on_every_env_that_fits_it(policy):
    for env in SIMULATED:
        needs_interval = policy.startswith(("ebm", "nn_hmc", "smooth_igw")) and paper_of(env) != "maxent"
        if needs_interval or (policy == "ts" and env.startswith(("artificial", "wheel"))):
            with pytest.raises(bandits.InputError, match=f"policy {policy}: .*(interval|0 or 1)"):
                bandits.run(env, policy)
        else:
            regret = bandits.run(env, policy, steps=80, **small(policy))["regret"]
            assert len(regret) == 80
            assert regret.min() >= 0


@pytest.mark.parametrize(("paper", "env"), [("maxent", "circle_dynamic"), ("satisficing", "artificial_one_hot")])
def test_hydra_and_the_library_read_the_same_settings(paper, env):
    # `optional` in the defaults list would hide a mistyped file name or key.
    assert set(names(f"tuned/{paper}")) <= set(names("policy"))
    for job in Sweep([f"env={env}", f"policy={','.join(names('policy'))}"]).jobs:
        defaults, tuned = read_config("policy", job.policy["name"]), paper_settings(paper, job.policy["name"])
        assert set(tuned) <= set(defaults)
        assert (job.policy, job.env) == (defaults | tuned, read_config("env", env))


def test_the_command_line_beats_the_paper_which_beats_the_default():
    cases = ["env=table"], ["env=circle_static"], ["env=shuttle"], ["env=shuttle", "policy.alpha=3"], ["paper=none"]
    assert [Sweep(["policy=linucb", *case]).jobs[0].policy["alpha"] for case in cases] == [1, 0.05, 0.1, 3, 1]


def test_experiments_expand_and_can_be_narrowed():
    assert len(Sweep(["experiment=table1"], multirun=False).jobs) == 28
    jobs = Sweep(["experiment=satisficing", "policy=linucb", "policy.alpha=1,2", "seed=7"]).jobs
    runs = [run for runs in plan(jobs) for run in runs]
    assert len(runs) == 3 * 2 * 100
    assert {run.seed for run in runs} == set(range(7, 107))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("policy=linuc", "Did you mean 'linucb'"),
        ("env=circle_dinamic", "Did you mean 'circle_dynamic'"),
        ("experiment=tabel1", "Did you mean 'table1'"),
        ("seeds=5", "Unknown seeds"),
        ("polcy=ts", "Did you mean 'policy'"),
        ("stepz=5", "Did you mean 'steps'"),
        ("+stepz=5", "Did you mean 'steps'"),
        ("policy.alhpa=1", "Did you mean 'policy.alpha'"),
        ("+policy.alhpa=1", "Did you mean 'alpha'"),
        ("linucb", "Expected key=value"),
        ("policy=nn_hmc policy.lr=abc", "policy.lr='abc' .* valid number"),
        ("policy=nn_hmc policy.lr=nan", "policy.lr=nan"),
        ("policy=nn_discrete policy.hidden=[0]", "policy.hidden"),
        ("policy=nn_discrete policy.alpha=0.1,0", "policy.alpha=0 .* greater than 0"),
        ("policy=ebm policy.alpha=-1", "greater than 0"),
        ("policy=ebm policy.sgld_steps=1000000000", "policy.sgld_steps.* 100000"),
        ("policy=nn_hmc policy.burn_in=1000000000", "policy.burn_in.* 100000"),
        ("policy=nn_hmc policy.burn_in=-1", "policy.burn_in=-1"),
        ("policy.ridge=0", "policy.ridge=0"),
        ("seed=range(5,0)", "no values"),
        ("steps=0", "steps=0"),
        ("steps=1.5", "valid integer"),
        ("seed=-1", "seed=-1"),
        ("n_jobs=0", "n_jobs=0"),
        ("n_jobs=1,2", "cannot be swept"),
        ("env.low=7", "lower number"),
        ("env.optima=[9]", "env.optima"),
        ("env=linear_static,shuttle policy=ebm", "policy ebm on env shuttle: It needs an interval"),
        ("env=artificial policy=ts", "policy ts on env artificial: .* 0 or 1"),
        ("env=shuttle steps=60000", "58,000 rows"),
        ("env=artificial env.group_size=10000 steps=100000000", "GB"),
        ("env=table env.label=y", "env.path must be set"),
        ("env=table env.label=Größe(cm) env.path=nö(1).csv", r"no file at env.path=nö\(1\).csv"),
        ("policy.model._target_=bandits.models.counts.Nothing", "Cannot load"),
        (
            "policy=lints policy.model._target_=bandits.models.counts.Counts +policy.prior=1",
            "needs a model with `draw`",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, overrides, message):
    with pytest.raises(bandits.InputError, match=message) as refusal:
        sweep(tmp_path / "out", *overrides.split())
    assert len(str(refusal.value).splitlines()) <= 4
    assert not (tmp_path / "out").exists()


def test_a_refusal_on_the_command_line_has_no_traceback(tmp_path):
    result = command("policy=ts,lints", cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "add -m" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_users_file_may_not_hide_behind_a_built_in_one(tmp_path):
    shutil.copytree(CONF / "seeds", tmp_path / "seeds")
    with pytest.raises(bandits.InputError, match="Rename it"):
        Sweep([], config_dirs=[tmp_path])


def test_the_key_follows_settings_and_data_but_not_paths_or_workers(tmp_path):
    def key(name, *overrides):
        return plan(
            Sweep(["env=table", f"env.path={tmp_path / name}", "env.label=y", "policy=linucb", *overrides]).jobs
        )[0][0].setup.key

    for name, last in (("a.csv", 5), ("moved.csv", 5), ("edited.csv", 6)):
        (tmp_path / name).write_text(f"x,y\n1,a\n{last},b\n")
    assert key("a.csv") == key("moved.csv", "n_jobs=2", "results_dir=elsewhere", "tracking.enabled=false")
    assert len({key("a.csv"), key("edited.csv"), key("a.csv", "policy.alpha=2"), key("a.csv", "feedback_delay=1")}) == 4


def test_the_key_covers_the_kernels_behind_a_policy():
    code = plan(Sweep(["policy=neural_rs"]).jobs)[0][0].setup.code
    assert {"bandits.simulate", "bandits.envs.bumps", "bandits.kernels.training", "bandits.jit"} <= set(code)
    assert all(module.startswith("bandits.") for module in code)


def test_editing_what_a_policy_imports_recomputes_and_keeps_the_old_result(tmp_path):
    write_plugin(tmp_path)
    (tmp_path / "mine.py").write_text(
        (tmp_path / "mine.py").read_text().replace("grid[:]", "grid[:N]") + "from helper import N\n"
    )
    for arms in ("1", "2  # edited"):
        (tmp_path / "helper.py").write_text(f"N = {arms}\n")
        assert command("policy=mine", "steps=30", "tracking.enabled=false", cwd=tmp_path).returncode == 0
    assert len(set(contents(tmp_path / "results").values())) == 2

    results = Results.read(Store(tmp_path / "results"))
    assert len(results.groups) == 2
    assert results.notes == ["These runs come from different code, and are not pooled: helper changed."]


def test_the_library_gives_the_command_lines_result(tmp_path):
    (header,) = sweep(
        tmp_path, "env=pricing", "policy=lints", "steps=99", "seed=4", "feedback_delay=2", config_dir=ROOT / "examples"
    ).finished
    frame = bandits.run(ROOT / "examples/env/pricing.yaml", "lints", steps=99, seed=4, feedback_delay=2)
    assert frame.attrs["regret"] == header["metrics"]["regret"]


def test_files_in_lists_and_folders_count_as_data(tmp_path):
    (tmp_path / "tables").mkdir()
    config = {"env": {"parts": [str(tmp_path / "a.txt")], "data_dir": str(tmp_path / "tables")}}
    seen = []
    for name in ("a.txt", "tables/b.txt", "a.txt"):
        (tmp_path / name).write_text("x" * len(seen))
        seen.append(tuple(data_digests(config, bandits.make_env("artificial")).values()))
    assert len(set(seen)) == 3


def test_an_environment_whose_helper_changed_is_another_problem(tmp_path):
    write_plugin(tmp_path)
    (tmp_path / "env").mkdir()
    (tmp_path / "env/own.yaml").write_text("_target_: own.Pricing")
    (tmp_path / "own.py").write_text("import helper\nfrom pricing import Pricing")
    shutil.copy(ROOT / "examples/pricing.py", tmp_path)
    quick = "env=own", "steps=5", "tracking.enabled=false"
    for helper, policy, status in (("", "mine", 1), ("A = 1", "mine", 1), ("A = 1", "uniform", 0)):
        (tmp_path / "helper.py").write_text(helper)
        failing = ["policy.raise_on=1", "seeds.count=2", "n_jobs=1"] * status
        assert command(*quick, f"policy={policy}", *failing, cwd=tmp_path).returncode == status
    assert sorted(map(len, Results.read(Store(tmp_path / "results")).by_env.values())) == [1, 2]
