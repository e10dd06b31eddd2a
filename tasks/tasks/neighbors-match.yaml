description: The root of a binary tree must fetch one leaf's value (over-squashing)
size: 8,000 graphs
set:
  data: {source: neighbors-match, level: node, inductive: true, kind: multiclass, depth: 3}
  model: {layers: 4, width: 32, norm: layer, head: linear, encodings: none, dropout: 0, attention_dropout: 0}
  train:
    {epochs: 60, warmup_epochs: 0, batch_size: 128, lr: 3e-3, schedule: constant, weight_decay: 0,
     diagnostic: training-fit}
recipes:
  # Under the layer norm these two stay at chance for thousands of steps.
  gin: {set: {model.norm: batch}}
  gcn: {set: {model.norm: none}}
