# Table 1: FLAR-style. Look-Ahead, rewarded for nearing the true class's prototype.
method: look-ahead
reward: progress
