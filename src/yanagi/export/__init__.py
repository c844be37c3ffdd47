"""A fitted model as an ONNX file or a SQL query: `lowering` writes it in one small `form`, which `targets` emit."""
