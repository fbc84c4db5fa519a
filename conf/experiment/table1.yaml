# @package _global_
# Table 1 of Elwood et al.
defaults:
  - override /seeds: five

tracking:
  experiment: table1
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: linear_static,linear_dynamic,circle_static,circle_dynamic
      policy: ebm,nn_hmc,nn_discrete,ucb1,ts,linucb,lints
