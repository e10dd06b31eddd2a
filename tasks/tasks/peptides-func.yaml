description: Functions of peptides, 10 labels
size: 15,535 graphs
extends: _peptides
set: {data.name: functional, data.kind: binary, train.metric: ap}
recipes:
  gps:
    paper: true
    set:
      model: {local: gatedgcn, encodings: lappe, layers: 4, width: 96, heads: 4, dropout: 0, attention_dropout: 0.5}
  exphormer:
    paper: true
    set:
      model: {encodings: lappe, layers: 8, width: 64, heads: 4, dropout: 0.12}
      model.expander: {random_edges: none, virtual_nodes: 1}
  grit:
    paper: true
    set:
      model: {layers: 4, width: 96, heads: 4, dropout: 0, attention_dropout: 0.5, rrwp.steps: 17}
      train.batch_size: 16
  gcn-tuned:
    paper: true
    set:
      model: {head: wide, rwse: {steps: 20, width: 28}}
      train: {lr: 1e-3, epochs: 250, warmup_epochs: 5, batch_size: 200}
  gcn-plus:
    paper: true
    set:
      model: {local: gcn-edges, layers: 3, width: 275, dropout: 0.2, head: wide, head_layers: 4}
      model.rwse: {steps: 32, width: 28}
      model.mpnn: {activation: gelu, residual: false, ffn: false}
      train: {lr: 1e-3, epochs: 300, warmup_epochs: 5, batch_size: 16}
