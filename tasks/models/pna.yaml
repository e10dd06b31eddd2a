description: Principal neighbourhood aggregation by mean, maximum and sum
set:
  model: {architecture: mpnn, local: pna}
