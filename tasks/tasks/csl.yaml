description: Chord length of circular skip-link graphs (5 stratified folds)
size: 150 graphs
extends: _lookalikes
set: {data.source: csl}
