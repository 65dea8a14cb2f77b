# Section 3.1: the policy may stop early.
method: paper
stop_cost: 0.02
