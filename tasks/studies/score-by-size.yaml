description: What cheaper attention costs in score, as a label has to be found among ever more nodes
tasks: distant-label
model: gps
seeds: 3
# The marked node lies beyond the reach of message passing, so only attention can find it.
set: {model.layers: 2, data.distance: 6, data.graphs: 360, train.epochs: 20}
variants:
  dense: {model.attention: dense}
  performer: {model.attention: performer}
  expander: {model.attention: expander}
  expander-no-virtual-node: {model.attention: expander, model.expander.virtual_nodes: 0}
  none: {model.attention: none}
vary: {data.nodes: [16, 64, 256]}
