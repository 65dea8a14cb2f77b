# Table 1: random moves.
method: look-ahead
moves: random
