"""Turns a YAML file into a tree of nodes that is safe to walk: merged, and of bounded size."""

import json
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import yaml

from .errors import LabError
from .text import decode

_MAX_BYTES = 16 << 20
_MAX_EXPANDED_BYTES = 64 << 20
_MAX_GROWTH = 1000
_PLAINER = {
    "found character '\\t' that cannot start any token": "there is a tab; use spaces",
    "mapping values are not allowed here": "check the indentation, and quote text that has ': '",
}
# Web pages and word processors put these for spaces. YAML takes them for letters.
_FALSE_SPACE = "[\xa0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]"
_MISPLACED_SPACE = re.compile(rf"(?m)(?:^|[\s:,\[\]{{}}-]){_FALSE_SPACE}|{_FALSE_SPACE}(?:$|[\s#])")


def false_space(text: str) -> str:
    """A complaint if the text has something that only looks like a space."""
    if not (found := re.search(_FALSE_SPACE, text)):
        return ""
    name = unicodedata.name(found[0]).lower()
    return f"there is a {name} (U+{ord(found[0]):04X}); replace it with a plain space"


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> LabError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    for number, written in reversed(list(enumerate(text.split("\n")[:line], 1))):
        if found := _MISPLACED_SPACE.search(written.partition("#")[0]):
            return LabError(f"{path}:{number}: not valid YAML: {false_space(found[0])}")
    began = error.context_mark
    context = f" ({error.context}, from line {began.line + 1})" if began else ""
    problem = _PLAINER.get(error.problem or "", error.problem)
    return LabError(f"{path}:{line}: not valid YAML: {problem}{context}")


class _Loader(yaml.SafeLoader):
    def __init__(self, path: Path, text: str) -> None:
        super().__init__(text)
        self.name, self._text = str(path), text
        self._limit = min(_MAX_GROWTH * len(text), _MAX_EXPANDED_BYTES)
        self._sizes: dict[yaml.Node, int] = {}

    def _fail(self, index: int, reason: str) -> NoReturn:
        line = self._text.count("\n", 0, index) + 1
        raise LabError(f"{self.name}:{line}: {reason}")

    def _check_spaces(self, node: yaml.ScalarNode) -> None:
        start = node.start_mark.index
        if found := _MISPLACED_SPACE.search(self._text[start : node.end_mark.index]):
            self._fail(start + found.end() - 1, false_space(found[0]))

    def _merge(self, node: yaml.MappingNode) -> None:
        names = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._fail(key.start_mark.index, "a key is a single value, not a list or mapping")
            if key.value in names and not key.tag.endswith(":merge"):
                self._fail(key.start_mark.index, f"{key.value}: this key is given twice")
            names.add(key.value)
        self.flatten_mapping(node)
        # PyYAML keeps the overridden pairs, which would double with each level of merging.
        node.value = list({key.value: (key, value) for key, value in node.value}.values())

    def _size_of_children(self, node: yaml.Node) -> int:
        size = 1
        for entry in node.value:
            size += sum(map(self.settle, entry)) if type(entry) is tuple else self.settle(entry)
            if size > self._limit:
                reason = f"its aliases expand to more than {self._limit:,} characters"
                self._fail(node.start_mark.index, reason)
        return size

    def settle(self, node: yaml.Node) -> int:
        """Checks and merges each node once. Returns its length with all aliases written out."""
        if node not in self._sizes:
            if isinstance(node, yaml.ScalarNode):
                if not node.style and not node.value.isascii():
                    self._check_spaces(node)
                self._sizes[node] = 1 + len(node.value)
            else:
                if isinstance(node, yaml.MappingNode):
                    self._size_of_children(node)  # what is merged must be settled, and bounded
                    self._merge(node)
                self._sizes[node] = self._size_of_children(node)
        return self._sizes[node]


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}") from None
    if len(data) > _MAX_BYTES:
        raise LabError(f"{path}: larger than the limit of {_MAX_BYTES >> 20} MiB")
    return decode(path, data)


def _json_as_yaml(text: str) -> str:
    """JSON is YAML 1.2, but PyYAML takes neither its tabs nor its surrogate pairs."""
    try:
        json.loads(text)
    except ValueError:
        return text
    pair = re.compile(r"(?<!\\)\\ud[89ab]..\\ud[c-f]..", re.IGNORECASE)
    return pair.sub(lambda found: json.loads(f'"{found[0]}"'), text.replace("\t", " "))


def load(path: Path, expand: Callable[[str], str] = str) -> yaml.Node:
    """`expand` rewrites the text before it is parsed."""
    text = _read(path)
    try:
        text = _json_as_yaml(expand(text))
        loader = _Loader(path, text)
        if (node := loader.get_single_node()) is None:
            raise LabError(f"{path}: the file is empty")
        loader.settle(node)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise LabError(f"{path}:{line}: remove the control code U+{error.character:04X}") from None
    except RecursionError:
        raise LabError(f"{path}: nested too deeply, or an alias contains itself") from None
    return node
