# The paper's text, literally. It is slow, and does not give the paper's results.
defaults:
  - ebm
  - _self_

residual: false
action_hidden: [256, 256, 128]
context_hidden: [128, 128, 128]
dropout: 0.2
lr_decay: 1.0
