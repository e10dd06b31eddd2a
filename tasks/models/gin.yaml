description: Graph isomorphism network, without edge features
set:
  model: {architecture: mpnn, local: gin, width: 128}
search:
  model.width: [64, 128, 256]
