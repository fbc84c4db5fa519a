defaults:
  - base/gradient_spread
  - _self_

rule: {_target_: bandits.exploration.rules.UpperConfidence}
alpha: 1.0
