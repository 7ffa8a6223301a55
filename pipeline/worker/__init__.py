"""Draining the queue: a batch, a shift of batches under the write lock, and the process that works shifts."""
