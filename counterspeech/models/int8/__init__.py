"""A stock transformers model whose linear layers run in int8, for drafting and for training."""
