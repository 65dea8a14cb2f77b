# Table 2: Gaussian noise in place of the adversary.
method: paper
disturbance: gaussian
