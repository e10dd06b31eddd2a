description: "GNN+: GCN with edge features, RWSE, residuals and an FFN"
set:
  model: {architecture: mpnn, local: gcn-edges, encodings: rwse, mpnn.ffn: true, layers: 6, dropout: 0.05}
node:
  model: {local: gcn, encodings: none, layers: 3, dropout: 0.5}
search:
  model.layers: {low: 3, high: 12}
