# @package _global_
# Figures 2 to 5 of Ito et al.
defaults:
  - override /seeds: hundred

tracking:
  experiment: satisficing
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: artificial,artificial_one_hot,shuttle
      policy: lingreedy,linucb,lints_nig,reglinrs,neural_ucb,neural_ts,neural_rs,neural_rs_kmeans,neural_rs_xe,neural_rs_trial_ratio
