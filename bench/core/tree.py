"""Where the user's code lies: in the working tree, or in another version of it."""

import filecmp
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

FIRST = "0"  # the name of the private copy from which others are made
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
    scratch: Path | None = None  # in which each NAME/PROJECT stands for the project

    def private(self, name: str) -> Tree:
        """With a folder of that name in place of the project. It is not made here."""
        assert self.scratch
        root = project_root()
        return replace(self, moved=((root, self.scratch / name / (root.name or "project")),))

    @property
    def root(self) -> Path:
        return self.locate(project_root())

    def as_the_users(self, text: str) -> str:
        """With the working tree's paths in place of those of its stand-ins."""
        root = project_root()
        if self.scratch:
            inside = rf"{re.escape(str(self.scratch))}/[\w-]+/{re.escape(root.name or 'project')}"
            text = re.sub(inside, lambda found: str(root), text)
        for original, stand_in in self.moved:
            text = text.replace(str(stand_in), str(original))
        return text

    def locate(self, path: str | Path) -> Path:
        path = Path(path).absolute()
        for original, stand_in in self.moved:
            for candidate in (path, path.resolve()):
                if candidate.is_relative_to(original) and "site-packages" not in candidate.parts:
                    return stand_in / candidate.relative_to(original)
        return path

    def find(self, path: str | Path) -> Path:
        """A file to read: this version's if it has one that differs, or else the working tree's."""
        own, usual = self.locate(path), Path(path)
        differs = own.is_file() and not (usual.is_file() and filecmp.cmp(own, usual))
        return own if differs else usual

    def locate_code(self, code: str) -> str:
        file, _, name = code.rpartition(":")
        return f"{self.locate(file)}:{name}" if file.endswith(".py") else code

    def name_of(self, file: str) -> str:
        """A loaded file's path within the project, whichever version of it that is."""
        path, root = Path(self.as_the_users(file)), project_root()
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
