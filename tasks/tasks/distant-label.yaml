description: A node must name the colour of the one coloured node, some hops away (under-reach)
size: 1,200 graphs
set:
  data: {source: distant-label, level: node, inductive: true, kind: multiclass, nodes: 12, distance: 4}
  model: {width: 32, head: linear, encodings: none, attention_dropout: 0}
  train: {epochs: 30, lr: 5e-3}
