defaults:
  - override /paper@_global_.paper: satisficing

_target_: bandits.envs.shuttle.Shuttle
scaling: standard  # or unit_norm, none
