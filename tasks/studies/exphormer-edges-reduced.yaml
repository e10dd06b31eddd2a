description: Exphormer's three kinds of edge against dense attention, on parts of the data and for few epochs
extends: exphormer-edges
seeds: 3
margin: {zinc: 0.03, peptides-func: 0.02}
per_task:
  zinc: {data.limit: 2000, train.epochs: 8}
  peptides-func: {data.limit: 600, train: {epochs: 8, batch_size: 16}}
