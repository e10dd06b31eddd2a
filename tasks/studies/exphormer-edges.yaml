description: Exphormer without each of its three kinds of edge, and with dense attention instead
tasks: [zinc, peptides-func]
model: exphormer
seeds: 4
margin: {zinc: 0.01, peptides-func: 0.02}
base: exphormer
# The recipes keep only the kinds that helped on their data, so all three are put back.
variants:
  exphormer: &all {model.expander: {random_edges: expander, virtual_nodes: 1}}
  no-expander: {model.expander: {random_edges: none, virtual_nodes: 1}}
  no-virtual-node: {model.expander: {random_edges: expander, virtual_nodes: 0}}
  no-input-edges: {<<: *all, model.expander.input_edges: false}
  dense: {model.attention: dense}
