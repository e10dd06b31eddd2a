description: Exphormer's three kinds of edge against dense attention, on a part of Peptides-func and for few epochs
extends: exphormer-edges
tasks: peptides-func
seeds: 3
margin: 0.02
set: {data.limit: 600, train: {epochs: 8, batch_size: 16}}
