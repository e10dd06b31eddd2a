description: Approval and clinical-trial toxicity of drugs, 2 labels
extends: _ogbg-mol
set: {data.name: ogbg-molclintox}
