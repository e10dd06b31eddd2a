description: What holds where neither the model nor the task says otherwise
set:
  model: {layers: 4, width: 64, heads: 4, pool: mean, head: halving}
  train: {batch_size: 32, lr: 1e-3, weight_decay: 1e-5, warmup_epochs: 5}
node:
  model: {layers: 2, head: linear, dropout: 0.5}
  train: {batch_size: null, lr: 1e-2, weight_decay: 5e-4, optimizer: adam, schedule: constant, clip_norm: null,
          warmup_epochs: 0}
search:
  train.lr: {low: 1e-4, high: 5e-3, log: true}
  train.weight_decay: [1e-5, 1e-2, 1e-1]
  model.layers: {low: 2, high: 8}
  model.width: [48, 64, 96, 128]
  model.dropout: {low: 0, high: 0.3}
  model.attention_dropout: {low: 0, high: 0.5}
  model.pool: [sum, mean]
node_search:
  train.lr: {low: 1e-3, high: 3e-2, log: true}
  train.weight_decay: [0, 5e-5, 5e-4, 5e-3]
  model.layers: {low: 2, high: 5}
  model.width: [64, 128, 256]
  model.dropout: {low: 0, high: 0.7}
  model.input_dropout: {low: 0, high: 0.8}
  model.attention_dropout: {low: 0, high: 0.6}
