# Table 2: uniform noise in place of the adversary.
method: paper
disturbance: uniform
