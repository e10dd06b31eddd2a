description: Virtual screening assays, 17 labels
size: 93,087 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molmuv, train.metric: ap}
