description: GPS against message passing with residuals, an FFN and RWSE, each at its authors' recipe and 500,000 parameters
tasks: [zinc, peptides-func]
seeds: 4
margin: {zinc: 0.01, peptides-func: 0.02}
set: {model.budget: 500000}
base: gps
variants:
  gps: {model: gps}
  gin-plus: {model: gin-plus}
  gcn-plus: {model: gcn-plus}
