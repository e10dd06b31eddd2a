set:
  data: {source: heterophilous, level: node, kind: binary}
  model: {layers: 5, dropout: 0.2, input_dropout: 0, attention_dropout: 0, mpnn.linear_ends: true, norm: batch}
  train: {epochs: 300, lr: 3e-3, weight_decay: 0}
