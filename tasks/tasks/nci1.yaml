description: Whether each compound acts against lung cancer cells (10 stratified folds)
size: 4,110 graphs
extends: _tu
set: {data.name: NCI1}
