description: The time of dense attention and of Performer up to 5,000 nodes, in MalNet-Tiny's architecture
extends: dense-against-performer
sweep: {sizes: [1250, 2500, 5000], modes: training, memory_limit: 12G, time_limit: 300}
