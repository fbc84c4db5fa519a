defaults:
  - base/discrete
  - _self_

model: {_target_: bandits.models.counts.Counts}
rule: {_target_: bandits.exploration.rules.UpperConfidence}
prior: 1.0
alpha: 1.0
