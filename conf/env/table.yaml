defaults:
  - base/file
  - _self_

_target_: bandits.envs.table.Table
label: null    # the column with each row's right arm, or else
rewards: null  # a list of columns, one for each arm's reward
shuffle: true  # false keeps the file's order
