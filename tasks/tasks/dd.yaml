description: Whether each protein is an enzyme, from its residues (10 stratified folds)
size: 1,178 graphs
extends: _tu
set: {data.name: DD}
