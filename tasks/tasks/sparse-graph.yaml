description: One random graph of any size and mean degree; the label depends on a node's neighbours
size: 10,000 nodes
set:
  data: {source: sparse-graph, level: node, kind: multiclass, nodes: 10000, degree: 8}
  model: {dropout: 0.1, input_dropout: 0, attention_dropout: 0}
  train: {epochs: 100}
