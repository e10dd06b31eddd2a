description: "Graphormer: a transformer with degree embeddings and shortest-path attention biases"
set:
  model:
    {architecture: graphormer, layers: 6, width: 80, heads: 8, head: linear,
     dropout: 0.1, attention_dropout: 0.1, input_dropout: 0.1, graphormer.path_length: 5}
  train: {lr: 5e-4, weight_decay: 0.01, schedule: linear}
node:
  model: {layers: 2, width: 64, heads: 4, dropout: 0.5}
