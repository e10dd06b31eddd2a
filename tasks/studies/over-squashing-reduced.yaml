description: Whether GIN and GPS carry a tree's 16 leaves to its root, in 3,000 training steps
extends: over-squashing
seeds: 3
variants:
  gin, depth=4: {model: gin, data.depth: 4, model.layers: 5, train.epochs: 30}
  gps, depth=4: {model: gps, data.depth: 4, model.layers: 2, train.epochs: 30}
