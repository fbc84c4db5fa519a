"""The second paper's claims, each judged from paired 95% intervals."""

from collections.abc import Mapping
from typing import NamedTuple

from experiments.report.results import Group
from experiments.report.statistics import Difference, paired_difference
from experiments.report.tables import number, span

NAMES = {
    "lingreedy": "LinGreedy",
    "linucb": "LinUCB",
    "lints_nig": "LinTS",
    "reglinrs": "RegLinRS",
    "neural_ucb": "NeuralUCB",
    "neural_ts": "NeuralTS",
    "neural_rs": "NeuralRS (kNN)",
    "neural_rs_kmeans": "NeuralRS (k-means)",
    "neural_rs_xe": "NeuralRS (XE)",
    "neural_rs_trial_ratio": "NeuralRS (trial ratio)",
}
BASELINES, RELIABILITIES = list(NAMES)[:6], list(NAMES)[6:]
KNN, KMEANS, XE, TRIAL_RATIO = RELIABILITIES


class Claim(NamedTuple):
    """In each pair, the first policy is claimed to have the lower `metric`. `exceptions` of them may be otherwise."""

    label: str
    text: str
    pairs: list[tuple[str, str]]
    exceptions: int = 0
    metric: str = "regret"


def claims(env: str) -> list[Claim]:
    counterparts = [(KNN, "reglinrs"), ("neural_ucb", "linucb"), ("neural_ts", "lints_nig")]
    if env == "shuttle":
        trial = Claim("4", "Trial ratio is worse than kNN and k-means", [(KNN, TRIAL_RATIO), (KMEANS, TRIAL_RATIO)])
    else:
        trial = Claim("4", "Trial ratio is one of the two best", [(TRIAL_RATIO, b) for b in (KNN, KMEANS, XE)], 1)
    return [
        Claim("1", "NeuralRS (kNN) beats every baseline", [(KNN, baseline) for baseline in BASELINES]),
        Claim("2", "Each neural policy beats its linear counterpart", counterparts),
        Claim("3a", "kNN is the best reliability", [(KNN, other) for other in (KMEANS, XE, TRIAL_RATIO)]),
        Claim("3b", "XE is the worst reliability", [(other, XE) for other in (KNN, KMEANS, TRIAL_RATIO)]),
        trial,
        Claim("5", "k-means takes less time than kNN", [(KMEANS, KNN)], metric="cpu_seconds"),
    ]


def differences(claim: Claim, runs: Mapping[str, Group]) -> list[Difference]:
    return [paired_difference(runs[a].metric(claim.metric), runs[b].metric(claim.metric)) for a, b in claim.pairs]


def verdict(claim: Claim, found: list[Difference]) -> str:
    if sum(each.high < 0 for each in found) >= len(found) - claim.exceptions:
        return "holds"
    return "fails" if sum(each.low > 0 for each in found) > claim.exceptions else "inconclusive"


def evidence(claim: Claim, found: list[Difference]) -> str:
    return "; ".join(
        f"{NAMES[a]} - {NAMES[b]}: {number(each.mean)} ({span(each.low, each.high) or 'no interval'})"
        for (a, b), each in zip(claim.pairs, found, strict=True)
    )
