description: Side effects of marketed drugs, 27 labels
size: 1,427 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molsider}
