description: Subject area of arXiv papers in a citation graph, split by year
size: 169,343 nodes
set:
  data: {source: ogb-arxiv, name: ogbn-arxiv, level: node, kind: multiclass}
  train: {epochs: 500, weight_decay: 0}
recipes:
  exphormer:
    paper: true
    set:
      model: {layers: 4, width: 80, heads: 2, dropout: 0.3, stem: true}
      model.expander: {degree: 6, virtual_nodes: 0, self_loops: true}
      train: {optimizer: adamw, schedule: cosine, clip_norm: 1, lr: 1e-3, weight_decay: 1e-3, epochs: 600, warmup_epochs: 5}
  sgformer:
    paper: true
    set:
      model: {layers: 3, width: 256, dropout: 0.5, sgformer: {local_weight: 0.5, global_dropout: 0.5}}
      train: {lr: 1e-3, epochs: 1000}
