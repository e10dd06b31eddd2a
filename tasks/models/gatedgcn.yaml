description: Residual gated graph convolution, with edge states
set:
  model: {architecture: mpnn, local: gatedgcn}
