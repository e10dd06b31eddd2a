description: Class of each enzyme (the 10 folds of Dwivedi et al.)
size: 600 graphs
extends: _tu
set: {data.name: ENZYMES, data.kind: multiclass}
