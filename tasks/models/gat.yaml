description: Graph attention network
set:
  model: {architecture: mpnn, local: gat, width: 128, heads: 8}
node:
  model: {mpnn.linear_ends: false, norm: none, width: 64, dropout: 0.6, input_dropout: 0.6, attention_dropout: 0.6}
  train.lr: 5e-3
search:
  model.width: [64, 128, 256]
