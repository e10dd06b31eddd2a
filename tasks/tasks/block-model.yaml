description: One block-model graph of any size, degree and homophily, with noisy class features
size: 10,000 nodes
set:
  data: {source: block-model, level: node, kind: multiclass, nodes: 10000, degree: 8}
  model: {dropout: 0.1, input_dropout: 0, attention_dropout: 0}
  train: {epochs: 100}
