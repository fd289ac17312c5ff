"""Taking a model off the host: a CMake project on the runtime's own sources, or an ONNX graph."""
