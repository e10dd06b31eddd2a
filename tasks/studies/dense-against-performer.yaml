description: The time of dense attention and of Performer near 5,000 nodes, in MalNet-Tiny's architecture
model: gps
sweep: {sizes: [1250, 2500, 5000, 10000], modes: training, memory_limit: 12G, time_limit: 300}
set:
  model: {local: gatedgcn, layers: 5, width: 64, heads: 4, dropout: 0, attention_dropout: 0.5}
variants:
  dense: {model.attention: dense}
  performer: {model.attention: performer}
  dense-reference: {model.attention: dense, backend: reference}
  performer-reference: {model.attention: performer, backend: reference}
