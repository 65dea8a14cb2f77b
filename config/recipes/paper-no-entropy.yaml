# The supplement's ablation of the entropy loss.
method: paper
weights: {entropy: 0}
