description: Exphormer's three kinds of edge against dense attention, on parts of the data and for few epochs
extends: exphormer-edges
margin: {zinc: 0.03, peptides-func: 0.02}
per_task:
  zinc: {data.limit: 3000, train.epochs: 10}
  peptides-func: {data.limit: 600, train: {epochs: 10, batch_size: 16}}
