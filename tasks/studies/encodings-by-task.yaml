description: RWSE, LapPE and no encoding in GPS, at each task's recipe
tasks: [zinc, ogbg-molbace, peptides-func]
model: gps
seeds: 4
margin: {zinc: 0.01, ogbg-molbace: 0.02, peptides-func: 0.02}
base: rwse
variants:
  rwse: {model.encodings: rwse}
  lappe: {model.encodings: lappe}
  none: {model.encodings: none}
