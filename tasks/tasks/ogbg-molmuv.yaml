description: Virtual screening assays, 17 labels
extends: _ogbg-mol
set: {data.name: ogbg-molmuv, train.metric: ap}
