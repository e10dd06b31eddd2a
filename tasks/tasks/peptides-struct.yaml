description: Shape of peptides, 11 standardised targets
size: 15,535 graphs
extends: _peptides
set:
  data: {name: structural, kind: regression}
  train: {loss: l1, metric: mae, standardize_targets: false}
recipes:
  gps:
    paper: true
    set:
      model: {local: gatedgcn, encodings: lappe, layers: 4, width: 96, heads: 4, dropout: 0, attention_dropout: 0.5}
  exphormer:
    paper: true
    set:
      model: {encodings: lappe, layers: 4, width: 88, heads: 4, dropout: 0.12}
      model.expander: {random_edges: none, virtual_nodes: 6}
  gcn-tuned:
    paper: true
    set:
      model: {head: wide, encodings: lappe}
      train: {lr: 1e-3, epochs: 250, warmup_epochs: 5, batch_size: 200}
  gcn-plus:
    paper: true
    set:
      model: {local: gcn, layers: 5, width: 255, dropout: 0.2, head: wide, head_layers: 3}
      model.rwse: {steps: 32, width: 28}
      model.mpnn: {activation: gelu, residual: false, ffn: false}
      train: {lr: 1e-3, epochs: 300, warmup_epochs: 5, batch_size: 32}
