"""ppm_stream: least-squares machines from batches of rows that need not fit in memory."""
