"""ppm_stream: least-squares machines from batches of rows that need not fit in memory.

`sources` goes through the batches, `reading` reduces each to sums, and `moments` adds those up.
`machines` solves and tunes the machines on the sums, and `fit` holds the public function.
"""
