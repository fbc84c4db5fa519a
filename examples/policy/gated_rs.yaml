defaults:
  - neural_rs
  - _self_

module: {_target_: gated_network.GatedNetwork, width: 32}
batch_size: 64
