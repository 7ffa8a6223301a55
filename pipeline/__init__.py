"""The queue, the worker, the memory and recall, and the service that fronts them."""
