description: A label some hops away, against the number of layers, with and without global attention
tasks: distant-label
seeds: 3
variants:
  gin 2 hops: {model: gin, data.distance: 2}
  gin 4 hops: {model: gin, data.distance: 4}
  gps 4 hops: {model: gps, data.distance: 4}
vary: {model.layers: [1, 2, 3, 4, 5]}
