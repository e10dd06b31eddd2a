description: Graph isomorphism network, without edge features
set:
  model: {architecture: mpnn, local: gin, width: 128}
