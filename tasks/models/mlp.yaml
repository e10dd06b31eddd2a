description: An MLP on each node alone, which sees no edges
set:
  model: {architecture: mpnn, local: none, width: 128}
node:
  model: {mpnn.linear_ends: false, norm: none, input_dropout: 0.5}
search:
  model.width: [64, 128, 256]
