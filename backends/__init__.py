"""What runs inside a framework's process: the protocol, the worker and the adapters."""
