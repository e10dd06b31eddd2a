description: Community of each node of a block-model graph
size: 12,000 graphs
extends: _communities
set: {data.name: CLUSTER, data.kind: multiclass, train.batch_size: 16}
recipes:
  gps:
    paper: true
    set:
      model: {local: gatedgcn, layers: 16, width: 48, heads: 8, dropout: 0.1, attention_dropout: 0.5}
      model.encodings: lappe
      model.lappe: {vectors: 10, width: 16}
  exphormer:
    paper: true
    set:
      model: {layers: 20, width: 32, heads: 8, dropout: 0.1, encodings: peg, peg.vectors: 10}
      model.expander: {degree: 6, virtual_nodes: 3}
      train: {lr: 2e-4, epochs: 150}
  grit:
    paper: true
    set:
      model: {layers: 16, width: 48, heads: 8, dropout: 0.01, attention_dropout: 0.5, rrwp.steps: 32}
      train.lr: 1e-3
