description: Which distant atoms of a molecule touch in space
size: 529,434 graphs
set:
  data: {source: pcqm-contact, name: pcqm-contact, level: link, kind: ranking}
  model.head: linear
  train: {metric: mrr-raw, epochs: 200, warmup_epochs: 10, batch_size: 256, lr: 3e-4, weight_decay: 0}
