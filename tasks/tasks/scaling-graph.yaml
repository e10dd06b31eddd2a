description: The random graph of the scaling studies, with every model at 4 layers of width 64 and no encodings
size: any
extends: sparse-graph
set:
  data.degree: 10
  model: {layers: 4, width: 64, heads: 4, encodings: none}
