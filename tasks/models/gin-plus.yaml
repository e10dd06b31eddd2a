description: "GNN+: GINE with RWSE, residuals and an FFN"
set:
  model: {architecture: mpnn, local: gine, encodings: rwse, norm: none, mpnn.ffn: true, layers: 6, dropout: 0.05}
node:
  model: {encodings: none, layers: 3, dropout: 0.5}
search:
  model.layers: {low: 3, high: 12}
