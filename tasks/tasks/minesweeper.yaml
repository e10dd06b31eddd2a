description: Which cells of a 100 x 100 grid hold mines (10 official splits)
set:
  data: {source: heterophilous, name: minesweeper, level: node, kind: binary}
  model: {layers: 5, dropout: 0.2, input_dropout: 0, attention_dropout: 0, mpnn.linear_ends: true, norm: batch}
  train: {epochs: 300, lr: 3e-3, weight_decay: 0}
