"""The runner, result files, comparison and the report."""
