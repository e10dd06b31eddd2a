description: Toxicity assays of ToxCast, 617 labels
extends: _ogbg-mol
set: {data.name: ogbg-moltoxcast}
