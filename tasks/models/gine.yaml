description: Graph isomorphism network, with edge features
set:
  model: {architecture: mpnn, local: gine, width: 128}
