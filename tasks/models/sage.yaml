description: GraphSAGE with mean aggregation
set:
  model: {architecture: mpnn, local: sage, width: 128}
node:
  model: {mpnn.linear_ends: false, norm: none, input_dropout: 0.5}
search:
  model.width: [64, 128, 256]
