description: Which encodings let message passing tell apart graphs that colour refinement cannot
tasks: [csl, decalin-bicyclopentyl]
model: gin
seeds: 5  # one for each fold
vary: {model.encodings: [none, degree, rwse, lappe]}
