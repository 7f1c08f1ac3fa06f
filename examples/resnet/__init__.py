from .model import ResNet

__all__ = ["ResNet"]
