description: "SGFormer: one layer of linear attention, mixed with a GCN"
set:
  model: {architecture: sgformer, layers: 4, head: linear}
