description: Whether each protein is an enzyme, from its secondary structure (10 stratified folds)
size: 1,113 graphs
extends: _tu
set: {data.name: PROTEINS}
