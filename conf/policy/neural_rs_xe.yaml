defaults:
  - base/discrete
  - base/network
  - base/satisficing
  - _self_

reliability: {_target_: bandits.exploration.satisficing.OutputSoftmax}
