"""Crisis screening, in three layers: rules, a classifier, and a language model's opinion."""
