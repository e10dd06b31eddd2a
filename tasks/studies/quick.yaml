description: What attention, message passing and the encoding each give GPS, on molecules that ship with RDKit
tasks: [chembl-activity, nci-computed]
model: gps
seeds: 5
per_task:
  chembl-activity: {train.epochs: 24}
  nci-computed: {train.epochs: 10}
variants:
  gps: {}
  no-attention: {model.attention: none}
  no-mpnn: {model.local: none}
  no-encoding: {model.encodings: none}
