description: "Graphormer: a transformer with degree embeddings and shortest-path attention biases"
set:
  model:
    {architecture: graphormer, layers: 6, width: 80, heads: 8, head: linear,
     dropout: 0.1, attention_dropout: 0.1, input_dropout: 0.1, graphormer.path_length: 5}
  train: {lr: 5e-4, weight_decay: 0.01, schedule: linear}
node:
  model: {layers: 2, width: 64, heads: 4, dropout: 0.5}
search:
  train.lr: {low: 5e-5, high: 2e-3, log: true}
  model.layers: {low: 2, high: 12}
  model.width: [48, 80, 128]
node_search:
  train.lr: {low: 1e-4, high: 1e-2, log: true}
  model.width: [32, 64, 128]
