"""Writing what was asked for, and nothing over what was not."""

from pathlib import Path

from bench.core.errors import BenchError


def save(path: Path, content: bytes, suffix: str) -> None:
    """A file of another kind, such as the run or the data itself, is never replaced."""
    try:
        if path.is_file() and path.suffix.lower() != suffix:
            raise BenchError(
                f"{path} exists and is not a {suffix} file, so it is left as it is. "
                f"Choose a name that ends in {suffix}."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise BenchError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
