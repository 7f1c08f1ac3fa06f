"""Files that lie beside the package in a checkout, and inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

BACKENDS = _PACKAGE.parent / "backends"
DATASETS = _ROOT / "datasets"
PYPROJECT = _ROOT / "pyproject.toml"
