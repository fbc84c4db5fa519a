defaults:
  - nn_hmc
  - _self_

alpha: 0.5
