description: "SGFormer: one layer of linear attention, mixed with a GCN"
set:
  model: {architecture: sgformer, layers: 4, head: linear}
search: &branches
  model.sgformer.local_weight: [0.5, 0.8]
  model.sgformer.global_dropout: {low: 0, high: 0.5}
node_search: *branches
