# Table 1: the move through the widest angle.
method: look-ahead
moves: largest
