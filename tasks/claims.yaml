# What the papers say, and which comparisons would show it. `graphgauge claims` judges them.
# A check is [task, variant, how it should stand, against which]. `published` names rows of published.csv.
claims:
  - says: Message passing is essential to GPS on ZINC
    source: Rampasek 2022 (GraphGPS)
    study: gps-zinc
    published: {zinc: [GPS, "GPS, no MPNN"]}
    checks: [[zinc, no-mpnn, worse, gps]]
  - says: Global attention adds nothing on ZINC
    source: Rampasek 2022 (GraphGPS)
    study: gps-zinc
    published: {zinc: [GPS, "GPS, no global attention"]}
    checks: [[zinc, no-attention, no-worse, gps]]
  - says: RWSE beats LapPE and no encoding on ZINC
    source: Rampasek 2022 (GraphGPS)
    study: gps-zinc
    published: {zinc: ["GPS, encoding = RWSE", "GPS, encoding = LapPE", "GPS, encoding = none"]}
    checks: [[zinc, lappe, worse, gps], [zinc, no-encoding, worse, gps]]
  - says: On ZINC, neither GatedGCN nor PNA beats GINE as the local layer
    source: Rampasek 2022 (GraphGPS), whose recipe takes GINE
    study: gps-zinc
    checks: [[zinc, gps, no-worse, gatedgcn], [zinc, gps, no-worse, pna]]
  - says: Dense attention scores no worse than Performer
    source: Rampasek 2022 (GraphGPS)
    study: attention-kinds
    published: {peptides-func: [GPS, "GPS, global = Performer"]}
    checks:
      - [zinc, dense, no-worse, performer]
      - [ogbg-molbace, dense, no-worse, performer]
      - [peptides-func, dense, no-worse, performer]
      - [minesweeper, dense, no-worse, performer]
  - says: "The worth of attention depends on the dataset: none on ZINC, some on Peptides-func"
    source: Rampasek 2022 (GraphGPS)
    study: attention-kinds
    published: {zinc: [GPS, "GPS, no global attention"], peptides-func: [GPS, "GPS, no global attention"]}
    checks: [[zinc, none, no-worse, dense], [peptides-func, none, worse, dense]]
  - says: "The best encoding depends on the dataset: RWSE's lead over LapPE on ZINC is gone on Peptides-func"
    source: Rampasek 2022 (GraphGPS), whose recipes take RWSE for one and LapPE for the other
    study: encodings-by-task
    published: {zinc: ["GPS, encoding = RWSE", "GPS, encoding = LapPE"]}
    checks: [[zinc, lappe, worse, rwse], [peptides-func, lappe, no-worse, rwse]]
  - says: At about 5,000 nodes, dense attention takes about twice Performer's time
    source: Rampasek 2022 (GraphGPS), on a GPU and on MalNet-Tiny
    study: dense-against-performer
    timings:
      - {variant: dense, against: performer, size: 5000, between: [1.5, 3]}
      - {variant: dense-reference, against: performer-reference, size: 5000, between: [1.5, 3]}
    caveat: Ours is on one generated graph of that size, so it cannot count as reproduced.
  - says: Expander attention matches dense attention
    source: Shirzad 2023 (Exphormer)
    study: attention-kinds
    published: {peptides-func: [GPS, Exphormer]}
    checks:
      - [zinc, expander, no-worse, dense]
      - [ogbg-molbace, expander, no-worse, dense]
      - [peptides-func, expander, no-worse, dense]
      - [minesweeper, expander, no-worse, dense]
    caveat: Ours swaps the attention within GPS's recipe. Its linear cost is measured by the study scale-attention.
  - says: Exphormer matches dense attention on Peptides-func, and needs no expander there
    source: Shirzad 2023 (Exphormer), whose recipe keeps only the input edges and a virtual node
    study: exphormer-edges
    published: {peptides-func: [GPS, Exphormer]}
    checks: [[peptides-func, no-expander, no-worse, dense], [peptides-func, no-expander, no-worse, exphormer]]
  - says: Exphormer trains on all of Coauthor CS at once, and gains from its edges
    source: Shirzad 2023 (Exphormer)
    study: exphormer-coauthor
    published: {coauthor-cs: [Exphormer]}
    checks: [[coauthor-cs, exphormer, better, mlp]]
    caveat: The splits are random, and ours are not theirs.
  - says: Graphormer's centrality, spatial and edge encodings each help
    source: Ying 2021 (Graphormer)
    study: graphormer-encodings
    checks:
      - [zinc, no-centrality, worse, graphormer]
      - [zinc, no-spatial, worse, graphormer]
      - [zinc, no-edge-paths, worse, graphormer]
    caveat: Their ablation is on PCQM4M, and ours on ZINC.
  - says: Graph-BERT is best with about seven neighbours on Cora
    source: Zhang 2020 (Graph-BERT), whose recipe takes seven
    study: graph-bert-cora
    checks: [[cora, 1-neighbour, worse, graph-bert], [cora, 30-neighbours, worse, graph-bert]]
    caveat: &bert They split Cora by file row and report the best test score over the epochs; ours is the public split.
  - says: The graph-raw residual beats the raw one and none
    source: Zhang 2020 (Graph-BERT)
    study: graph-bert-cora
    published: {cora: ["Graph-BERT, graph-raw residual", "Graph-BERT, raw residual", "Graph-BERT, no residual"]}
    checks: [[cora, raw-residual, worse, graph-bert], [cora, no-residual, worse, graph-bert]]
    caveat: *bert
  - says: Pre-training helps Graph-BERT
    source: Zhang 2020 (Graph-BERT)
    study: graph-bert-cora
    checks: [[cora, pre-trained, better, graph-bert]]
    caveat: *bert
  - says: Message passing cannot use what lies beyond its layers, and attention can
    source: Alon and Yahav 2021
    study: under-reach
    checks: [[distant-label, "gps 4 hops, layers=2", better, "gin 4 hops, layers=2"]]
    caveat: &generated The task is generated for this suite.
  - says: A deep plain GCN smooths its states until it scores worse than a shallow one
    source: Common to the literature
    study: over-smoothing
    checks: [[block-model, "plain, layers=32", worse, "plain, layers=2"]]
    caveat: *generated
  - says: Message passing cannot squash a deep tree's leaves into its root, where attention can
    source: Alon and Yahav 2021
    study: over-squashing
    checks: [[neighbors-match, "gin, depth=4", worse, "gps, depth=4"]]
    caveat: In 3,000 steps GIN has not converged, so this shows slow learning and no limit of capacity.
  - says: Encodings let message passing tell apart graphs that colour refinement cannot
    source: Rampasek 2022 (GraphGPS)
    study: expressiveness
    published: {csl-official: ["GIN, encoding = none", "GIN, encoding = RWSE", "GIN, encoding = LapPE"]}
    checks: [[csl, encodings=rwse, better, encodings=none], [csl, encodings=lappe, better, encodings=none]]
    caveat: Ours are generated copies of the ten graphs.
  - says: Well-tuned message passing matches GPS at equal parameters
    source: Luo 2025 (GNN+)
    study: tuned-message-passing
    published: {zinc: [GPS, GIN+], peptides-func: [GPS, GCN+]}
    checks: [[zinc, gin-plus, no-worse, gps], [peptides-func, gcn-plus, no-worse, gps]]
    caveat: Widths are fitted to one budget, so they differ a little from the authors'.
  - says: Graphormer's best score on ogbg-molhiv
    source: Ying 2021 (Graphormer)
    published: {ogbg-molhiv: ["Graphormer, pre-trained on PCQM4M; FLAG augmentation"]}
    caveat: It needs a model of 47 million parameters, pre-trained on PCQM4M.
