defaults:
  - artificial
  - _self_

contexts: one_hot
