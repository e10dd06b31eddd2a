set:
  data: {source: gnn-benchmark, level: node, inductive: true}
  model.head: mlp3
  train: {loss: weighted-cross-entropy, metric: mean-recall, epochs: 100, lr: 5e-4}
