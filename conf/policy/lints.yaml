defaults:
  - base/discrete
  - base/ridge
  - _self_

rule: {_target_: bandits.exploration.rules.Thompson}
v: 0.5
