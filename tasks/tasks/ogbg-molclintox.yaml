description: Approval and clinical-trial toxicity of drugs, 2 labels
size: 1,477 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molclintox}
