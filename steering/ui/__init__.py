"""The page: one file per tab, and the parts that tabs share. Only this package imports Gradio."""
