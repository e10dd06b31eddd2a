description: Graph isomorphism network, with edge features
set:
  model: {architecture: mpnn, local: gine, width: 128}
search:
  model.width: [64, 128, 256]
