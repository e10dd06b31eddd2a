description: Which nodes of a block-model graph belong to a planted pattern
size: 14,000 graphs
extends: _communities
set: {data.name: PATTERN, data.kind: binary}
recipes:
  gps:
    paper: true
    set:
      model: {local: gatedgcn, layers: 6, width: 64, heads: 4, dropout: 0, attention_dropout: 0.5}
      model.encodings: lappe
      model.lappe: {vectors: 16, width: 16}
  exphormer:
    paper: true
    set:
      model: {layers: 4, width: 40, heads: 4, dropout: 0, encodings: peg, peg.vectors: 10}
      model.expander: {degree: 14, virtual_nodes: 4}
      train: {lr: 2e-4, epochs: 120, weight_decay: 2e-5}
