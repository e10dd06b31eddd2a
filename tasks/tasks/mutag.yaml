description: Whether each nitro compound is mutagenic (10 stratified folds)
size: 188 graphs
extends: _tu
set: {data.name: MUTAG}
