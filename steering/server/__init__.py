"""Steered replies through OpenAI's API."""
