description: What holds where neither the model nor the task says otherwise
set:
  model: {layers: 4, width: 64, heads: 4, pool: mean, head: halving}
  train: {batch_size: 32, lr: 1e-3, weight_decay: 1e-5, warmup_epochs: 5}
node:
  model: {layers: 2, head: linear, dropout: 0.5}
  train: {batch_size: null, lr: 1e-2, weight_decay: 5e-4, optimizer: adam, schedule: constant, clip_norm: null,
          warmup_epochs: 0}
