description: The published CSL files, with the 5 folds of Dwivedi et al.
size: 150 graphs
extends: _lookalikes
set: {data.source: csl-files}
