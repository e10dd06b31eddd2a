description: What each positional or structural encoding gives GPS
tasks: [zinc, ogbg-molhiv, peptides-func]
model: gps
seeds: 4
base: encodings=none
vary:
  model.encodings:
    [none, rwse, lappe, signnet, peg, heat, degree, closeness, betweenness, wl, rrwp,
     cluster-distance, centre-distance, shortest-path, edge-count, same-ring]
