"""Episodes, dataset readers, protocols, metrics and submission files."""
