description: Graph convolutional network
set:
  model: {architecture: mpnn, local: gcn, width: 128}
node:
  model: {mpnn.linear_ends: false, norm: none, input_dropout: 0.5}
search:
  model.width: [64, 128, 256]
