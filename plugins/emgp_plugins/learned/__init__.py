"""The learned tokenizer and its quantisers."""
