description: How much of a tree's leaves message passing can carry to its root, by depth, in 3,000 training steps
tasks: neighbors-match
seeds: 1
# An epoch is 1, 50, 100 and 200 steps. Message passing gets a layer more than the depth; attention needs no more than 2.
variants:
  gin, depth=2: &depth2 {model: gin, data.depth: 2, model.layers: 3, train.epochs: 3000}
  gin, depth=3: &depth3 {model: gin, data.depth: 3, model.layers: 4, train.epochs: 60}
  gin, depth=4: &depth4 {model: gin, data.depth: 4, model.layers: 5, train.epochs: 30}
  gin, depth=5: &depth5 {model: gin, data.depth: 5, model.layers: 6, train.epochs: 15}
  gps, depth=2: {<<: *depth2, model: gps, model.layers: 2}
  gps, depth=3: {<<: *depth3, model: gps, model.layers: 2}
  gps, depth=4: {<<: *depth4, model: gps, model.layers: 2}
  gps, depth=5: {<<: *depth5, model: gps, model.layers: 2}
  gat, depth=2: {<<: *depth2, model: gat}
  gat, depth=3: {<<: *depth3, model: gat}
  gat, depth=4: {<<: *depth4, model: gat}
  gat, depth=5: {<<: *depth5, model: gat}
  gcn, depth=2: {<<: *depth2, model: gcn}
  gcn, depth=3: {<<: *depth3, model: gcn}
  gcn, depth=4: {<<: *depth4, model: gcn}
  gcn, depth=5: {<<: *depth5, model: gcn}
