"""A model as SQL or ONNX, which run without sqlmine. Each form's arithmetic is written once, on a `Graph`."""
