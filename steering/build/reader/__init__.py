"""Train the reader of chat replies."""
