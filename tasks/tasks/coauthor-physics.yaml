description: Field of each author in a co-authorship graph (10 random splits)
size: 34,493 nodes
extends: _coauthor-amazon
set: {data.name: Physics}
recipes:
  exphormer:
    paper: true
    set:
      model: {layers: 4, width: 72, heads: 2, dropout: 0.4}
      model.expander: {degree: 6, virtual_nodes: 0, self_loops: true}
      train: {optimizer: adamw, schedule: cosine, clip_norm: 1, lr: 1e-3, weight_decay: 1e-3, epochs: 70, warmup_epochs: 5}
