description: GPS against well-tuned message passing at 500,000 parameters, for few epochs
extends: tuned-message-passing
seeds: 3
margin: {zinc: 0.03, peptides-func: 0.02}
per_task:
  zinc: {train.epochs: 8}
  peptides-func: {data.limit: 600, train: {epochs: 10, batch_size: 16}}
