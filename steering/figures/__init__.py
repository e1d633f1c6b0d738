"""Results as Plotly figures and as HTML. No model, and no Gradio."""
