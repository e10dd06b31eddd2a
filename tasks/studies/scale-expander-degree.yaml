description: The cost of expander attention against the expander's degree, on 65,536 nodes
model: exphormer
set: {data.nodes: 65536}
sweep: {axis: model.expander.degree, sizes: [2, 4, 8, 16, 32, 64], memory_limit: 8G}
variants:
  with-input-edges: {}
  expander-only: {model.expander.input_edges: false}
