description: Constrained solubility of 12,000 drug-like molecules (the ZINC subset)
size: 12,000 graphs
set:
  data: {source: zinc, level: graph, kind: regression}
  model: {pool: sum, rwse.steps: 20, rwse.width: 28}
  train: {loss: l1, metric: mae, standardize_targets: false, epochs: 2000, warmup_epochs: 50}
recipes:
  gps:
    paper: true
    set:
      model: {layers: 10, width: 64, heads: 4, dropout: 0, attention_dropout: 0.5}
  exphormer:
    set: {model: {layers: 10, dropout: 0}}
  graphormer:
    paper: true
    set:
      model: {layers: 12, width: 80, heads: 8, graphormer.path_length: 20}
      # 400,000 steps, 40,000 of them warm-up, at 40 steps an epoch
      train: {lr: 2e-4, batch_size: 256, epochs: 10000, warmup_epochs: 1000, clip_norm: null}
  grit:
    paper: true
    set:
      model: {layers: 10, width: 64, heads: 8, attention_dropout: 0.2, rrwp.steps: 21}
  gin-plus:
    paper: true
    set:
      model: {layers: 12, width: 80, dropout: 0}
