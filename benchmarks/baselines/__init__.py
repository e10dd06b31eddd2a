"""What a researcher would write in PyG. Nothing here imports graphgauge; settings come as plain namespaces."""
