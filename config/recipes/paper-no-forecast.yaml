# The supplement's ablation of the forecast loss.
method: paper
weights: {forecast: 0}
