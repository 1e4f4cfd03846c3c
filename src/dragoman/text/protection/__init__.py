"""What stands between every text and every model: masks, checks of the answer, and retries."""
