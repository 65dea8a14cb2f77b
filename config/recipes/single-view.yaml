# Table 1: one view, and no move.
method: random-views
views: 1
starts: 5 # so that it sees as many pictures as the others
