# Table 1: Look-Ahead, which is the paper's method without its adversary.
method: paper
disturbance: none
