"""Principal machines: the model, its solvers, and a file for each public function."""
