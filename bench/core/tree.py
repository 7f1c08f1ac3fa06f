"""Where the user's code lies: in the working tree, or in another version of it."""

import sys
from dataclasses import dataclass
from pathlib import Path

OUTSIDE = "_outside"  # stands for the folder of a file that is not in the project


def project_root(start: Path | None = None) -> Path:
    """The repository's root, or else the folder itself."""
    folder = start or Path.cwd()
    return next((f for f in (folder, *folder.parents) if (f / ".git").exists()), folder)


@dataclass(frozen=True)
class Tree:
    """Studies and cases always name files as the working tree has them. This finds them."""

    moved: tuple[tuple[Path, Path], ...] = ()  # files or folders, each with its stand-in
    study_folder: Path | None = None

    def locate(self, path: str | Path) -> Path:
        path = Path(path).absolute()
        for original, stand_in in self.moved:
            for candidate in (path, path.resolve()):
                if candidate.is_relative_to(original) and "site-packages" not in candidate.parts:
                    return stand_in / candidate.relative_to(original)
        return path

    def locate_code(self, code: str) -> str:
        file, _, name = code.rpartition(":")
        return f"{self.locate(file)}:{name}" if file.endswith(".py") else code

    def name_of(self, file: str) -> str:
        """A loaded file's path within the project, whichever version of it that is."""
        path = Path(file)
        for original, stand_in in self.moved:
            if path.is_relative_to(stand_in):
                path = original / path.relative_to(stand_in)
                break
        root = project_root()
        return str(
            path.relative_to(root) if path.is_relative_to(root) else Path(OUTSIDE, path.name)
        )

    def search_path(self) -> tuple[str, ...]:
        """With whatever an editable install or PYTHONPATH adds from within the project."""
        root = project_root()
        added = [Path(entry) for entry in sys.path if Path(entry).is_relative_to(root)]
        folders = [self.study_folder or Path.cwd(), Path.cwd(), root, root / "src", *added]
        own = (self.locate(folder) for folder in folders if "site-packages" not in folder.parts)
        return tuple(dict.fromkeys(str(folder) for folder in own if folder.is_dir()))
