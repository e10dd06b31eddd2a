"""Published figures that a plot sets beside measured ones. They are never a result of this suite."""

NEIGHBORS_MATCH_SOURCE = "Alon and Yahav 2021"
# Training accuracy by tree depth, from the README of github.com/tech-srl/bottleneck (up to 50,000 epochs).
NEIGHBORS_MATCH = {
    "gcn": {2: 1.0, 3: 1.0, 4: 0.70, 5: 0.19, 6: 0.14, 7: 0.09, 8: 0.08},
    "gin": {2: 1.0, 3: 1.0, 4: 0.77, 5: 0.29, 6: 0.20},
    "gat": {2: 1.0, 3: 1.0, 4: 1.0, 5: 0.41, 6: 0.21, 7: 0.15, 8: 0.11},
}
