"""Write text at several strengths at once, and judge whether it still makes sense."""
