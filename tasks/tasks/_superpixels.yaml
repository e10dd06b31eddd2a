set:
  data: {source: superpixels, level: node, inductive: true, kind: multiclass}
  model.head: mlp3
  train: {loss: weighted-cross-entropy, metric: macro-f1, epochs: 300, warmup_epochs: 10, lr: 5e-4, weight_decay: 0}
