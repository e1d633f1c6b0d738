"""What stands behind the page: the model pool, the queue, recipes and jobs."""
