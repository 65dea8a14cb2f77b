# Section 3.4: the adversary has a 3x3 window.
method: paper
disturbance_window: 1
