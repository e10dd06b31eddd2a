set:
  data: {source: peptides, level: graph}
  model: {head: linear, lappe: {vectors: 10, width: 16}}
  train: {epochs: 200, warmup_epochs: 10, batch_size: 128, lr: 3e-4, weight_decay: 0}
