description: "GRIT: attention driven by a learned state for every pair, from random-walk probabilities"
set:
  model: {architecture: grit, encodings: rrwp, heads: 8, attention_dropout: 0.2}
search:
  model.width: [32, 48, 64, 96]
node_search:
  model.width: [32, 64]
