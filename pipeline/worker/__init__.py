"""The long-lived processes that drain the queue."""
