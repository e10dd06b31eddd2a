description: GraphGPS's ablations on ZINC, for 12 epochs
extends: gps-zinc
seeds: 5
margin: 0.03  # the same seventh, of the MAE after so few epochs
set: {train.epochs: 12}
