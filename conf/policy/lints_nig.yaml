defaults:
  - base/discrete
  - base/ridge
  - _self_

model: {_target_: bandits.models.ridge.NormalInverseGamma}
rule: {_target_: bandits.exploration.rules.Thompson}
prior_shape: 2.0
prior_rate: 0.5
