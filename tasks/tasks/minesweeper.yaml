description: Which cells of a 100 x 100 grid hold mines (10 official splits)
size: 10,000 nodes
extends: _heterophilous
set: {data.name: minesweeper}
recipes:
  # Like the benchmark's own baselines, these have an MLP in each residual layer. Chosen with GCN, on validation.
  gcn: &residual
    set: {model.width: 32, model.mpnn.ffn: true, train.lr: 1e-2}
  sage: *residual
  gat: *residual
  mlp: *residual
