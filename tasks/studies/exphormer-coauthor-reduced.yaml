description: Exphormer on all of Coauthor CS at once, against a network that sees no edges, for 3 seeds
extends: exphormer-coauthor
seeds: 3
set: {train.epochs: 70}
