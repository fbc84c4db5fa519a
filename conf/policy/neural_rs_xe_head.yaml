# The other reading of XE: a head trained to predict the arm played.
defaults:
  - base/discrete
  - base/network
  - base/satisficing
  - _self_

reliability: {_target_: bandits.exploration.policy_head.PolicyHead}
