"""A model as an ONNX graph that takes one block of input and a state, and returns the next."""
