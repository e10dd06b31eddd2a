description: Dirichlet energy and score of a GCN by depth, without and with residuals and batch norm
tasks: block-model
model: gcn
seeds: 3
set:
  data.nodes: 2000
  model: {width: 32, mpnn.linear_ends: true}
  train.diagnostic: dirichlet-energy
variants:
  plain: {model.mpnn.residual: false, model.norm: none}
  residual and norm: {model.mpnn.residual: true, model.norm: batch}
vary: {model.layers: [1, 2, 4, 8, 16, 32]}
