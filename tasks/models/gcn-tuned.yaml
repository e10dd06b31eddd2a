description: GCN as re-tuned by Tönshoff et al. (2023) for graphs, and by Luo et al. (2024) for nodes
set:
  model:
    {architecture: mpnn, local: gcn, encodings: rwse, layers: 6, width: 235, dropout: 0.1, norm: none,
     mpnn.activation: gelu, head: wide, head_layers: 3}
node:
  model:
    {encodings: none, layers: 3, width: 512, dropout: 0.7, head: linear,
     mpnn: {activation: relu, residual: false, linear_ends: false}}
  train.lr: 1e-3
search:
  model.width: [64, 128, 256]
node_search:
  train.lr: {low: 3e-4, high: 1e-2, log: true}
  model.width: [128, 256, 512]
