"""Statistics, geometry and ROC curves. Arrays and DataFrames go in and out, and no model is involved."""
