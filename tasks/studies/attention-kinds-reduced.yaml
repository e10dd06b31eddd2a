description: Dense, Performer, expander and no attention in GPS, on parts of the data and for few epochs
extends: attention-kinds
seeds: 3
margin: {zinc: 0.03, ogbg-molbace: 0.02, peptides-func: 0.02, minesweeper: 0.01}
per_task:
  zinc: {data.limit: 3000, train.epochs: 10}
  ogbg-molbace: {train.epochs: 15}
  peptides-func: {data.limit: 600, train: {epochs: 10, batch_size: 16}}
  minesweeper: {model.layers: 3, train.epochs: 40}
