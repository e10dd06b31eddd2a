description: RWSE, LapPE and no encoding in GPS, on parts of the data and for few epochs
extends: encodings-by-task
seeds: 3
margin: {zinc: 0.03, ogbg-molbace: 0.02, peptides-func: 0.02}
per_task:
  zinc: {data.limit: 3000, train.epochs: 10}
  ogbg-molbace: {train.epochs: 15}
  peptides-func: {data.limit: 600, train: {epochs: 10, batch_size: 16}}
