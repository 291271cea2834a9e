"""The parts of training that need PyTorch, Transformers and TRL, which come with the extra `train`."""
