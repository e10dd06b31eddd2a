description: Type of each Android program, from its call graph
size: 5,000 graphs
set:
  data: {source: malnet, level: graph, kind: multiclass}
  model: {pool: max, head: mlp3}
  train: {epochs: 150, warmup_epochs: 10, batch_size: 16, lr: 5e-4}
recipes:
  gps:
    paper: true
    set:
      model: {local: gatedgcn, encodings: none, layers: 5, width: 64, heads: 4, dropout: 0, stem: true}
      model.attention: performer
      model.attention_dropout: 0.5
  exphormer:
    paper: true
    set:
      model: {local: gatedgcn, encodings: none, layers: 5, width: 64, heads: 4, dropout: 0, stem: true}
      model.expander: {random_edges: none, virtual_nodes: 4}
