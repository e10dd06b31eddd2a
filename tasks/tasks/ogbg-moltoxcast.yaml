description: Toxicity assays of ToxCast, 617 labels
size: 8,576 graphs
extends: _ogbg-mol
set: {data.name: ogbg-moltoxcast}
