"""generate.py INCLUDE PACKAGE OUTPUT: writes the tables of extension.h from Ferry's headers.

It describes each function that the package calls as `lib.NAME`, and the types that those reach.
The C compiler supplies every size, offset and number, and checks each call against its prototype.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import NamedTuple

SCALARS = {
    "bool": "BOOL",
    "double": "DOUBLE",
    "int": "SIGNED",
    "int64_t": "SIGNED",
    "unsigned": "UNSIGNED",
    "size_t": "UNSIGNED",
    "uint32_t": "UNSIGNED",
    "uint64_t": "UNSIGNED",
}
EXPORT = "struct DLManagedTensorVersioned"
# Compiled code makes these, so Python has only their addresses.
FOREIGN = {"ferry_portable"}
# The handle parameters that take None.
OPTIONAL = {("tensor_to_dlpack", "queue")}

PROTOTYPE = re.compile(r"(?:FERRY_API|static inline) ([\w\s*]+?)\bferry_(\w+)\(([^)]*)\)")
DECLARATOR = re.compile(r"(.*?)(\w+)(\[\d+\])?")


class Function(NamedTuple):
    result: str
    parameters: dict[str, str]
    may_block: bool


def declared(text: str) -> dict[str, str]:
    """The types, by name, in one declaration such as `const char *key, *value`."""
    if pointer := re.match(r"[^(]*\(\*(\w+)\)", text):
        return {pointer[1]: "void *"}
    found: dict[str, str] = {}
    base = ""
    for each in text.split(","):
        match = DECLARATOR.fullmatch(" ".join(f"{base} {each}".split()))
        assert match, text
        found[match[2]] = match[1].strip() + (match[3] or "")
        base = base or match[1].partition("*")[0]
    return found


def short_names(enum: str, constants: list[str]) -> dict[str, str]:
    """FERRY_CACHE_USE becomes "use": what all of an enum's constants start with is left out."""
    words = [each.removeprefix(f"{enum.upper()}_").removeprefix("FERRY_") for each in constants]
    if len({each.partition("_")[0] for each in words}) == 1:
        words = [each.partition("_")[2] for each in words]
    return dict(zip(map(str.lower, words), constants))


class Headers:
    def __init__(self, directory: Path) -> None:
        whole = "".join(each.read_text() for each in sorted(directory.glob("*.h")))
        code = re.sub(r"/\*.*?\*/|\bunion \{.*?\} \w+;", "", whole, flags=re.S)
        self.enums = {
            name: short_names(name, re.findall(r"(?:^|,)\s*(\w+)", body))
            for name, body in re.findall(r"\benum (ferry_\w+) \{(.*?)\}", code, re.S)
        }
        self.structs = dict(re.findall(r"\bstruct (ferry_\w+) \{(.*?)\}", code, re.S))
        self.callbacks = set(re.findall(r"typedef \w+ \(\*(\w+)\)", code))
        self.functions: dict[str, Function] = {}
        for comment, part in re.findall(r"^/\*(.*?)\*/(.*?)(?=^/\*|\Z)", whole, re.S | re.M):
            may_block = "Blocking: no." not in comment and "FERRY_API" in part
            for result, name, listed in PROTOTYPE.findall(part):
                each = [] if listed == "void" else map(declared, listed.split(","))
                parameters = {key: value for one in each for key, value in one.items()}
                self.functions[name] = Function(result.strip(), parameters, may_block)


class Tables:
    """The C text. A type comes after those that it refers to."""

    def __init__(self, headers: Headers) -> None:
        self.headers = headers
        self.lines = ['#include "extension.h"', ""]
        self.types: dict[str, str] = {}

    def type(self, spelled: str) -> str:
        """An expression for the c_type."""
        # Only the const of `T *const *` matters: it tells a list of handles from a place for one.
        spelled = re.sub(r"(?<!\*)\bconst\b", "", spelled)
        spelled = " ".join(spelled.replace("*", " * ").split())
        if spelled not in self.types:
            kind, details = self._describe(spelled)
            name = f"type_{len(self.types)}"
            self.lines.append(f"static c_type {name} = {{C_{kind}, sizeof({spelled}), {details}}};")
            self.types[spelled] = f"&{name}"
        return self.types[spelled]

    def _describe(self, spelled: str) -> tuple[str, str]:
        headers, name = self.headers, f'.name = "{spelled.removeprefix("ferry_").rstrip(" *")}"'
        if spelled in SCALARS:
            return SCALARS[spelled], name
        if spelled in headers.enums:
            members = [f'"{key}", {value}, NULL' for key, value in headers.enums[spelled].items()]
            return "ENUM", f"{name}, {self._members(spelled, members)}"
        if spelled in headers.structs:
            fields = [declared(each) for each in headers.structs[spelled].split(";")[:-1]]
            members = [
                f'"{key}", offsetof({spelled}, {key}), {self.type(value)}'
                for each in fields
                for key, value in each.items()
            ]
            return "STRUCT", f"{name}, {self._members(spelled, members)}"
        if array := re.fullmatch(r"(.*)\[(\d+)\]", spelled):
            return "ARRAY", f"{name}, .target = {self.type(array[1])}, .count = {array[2]}"
        if spelled in headers.callbacks:
            return "ADDRESS", name
        if not spelled.endswith(" *"):
            sys.exit(f"the Python binding cannot convert a {spelled}")
        return self._describe_pointer(spelled[:-2], name)

    def _describe_pointer(self, target: str, name: str) -> tuple[str, str]:
        if target == "char":
            return "TEXT", name
        if target == EXPORT:
            return "HANDLE", f"{name}, .release = export_release"
        if self.is_handle(target):
            verbs = [each for each in ("retain", "release") if self._has(target, each)]
            for verb in verbs:
                self.lines.append(f"static void {verb}_{target}(void *p) {{ {target}_{verb}(p); }}")
            return "HANDLE", ", ".join([name, *(f".{each} = {each}_{target}" for each in verbs)])
        if self.is_address(target):
            return "ADDRESS", name
        kind = "RECEIVER" if self.is_handle(target.removesuffix(" *")) else "POINTER"
        return kind, f"{name}, .target = {self.type(target.removesuffix(' const'))}"

    def _has(self, handle: str, verb: str) -> bool:
        return f"{handle.removeprefix('ferry_')}_{verb}" in self.headers.functions

    def is_handle(self, target: str) -> bool:
        return target == EXPORT or self._has(target, "release")

    @staticmethod
    def is_address(target: str) -> bool:
        return target in ("void", *FOREIGN) or bool(re.fullmatch(r"struct \w+", target))

    def _members(self, owner: str, members: list[str]) -> str:
        listed = "".join(f"\n    {{{each}}}," for each in members)
        self.lines.append(f"static const c_member members_of_{owner}[] = {{{listed}\n}};")
        return f".members = members_of_{owner}, .count = {len(members)}"

    def _parameter(self, function: str, name: str, spelled: str) -> str:
        target = spelled[:-1].strip()
        is_written = spelled.endswith("*") and not spelled.startswith("const ")
        if is_written and not self.is_handle(target.rstrip(" *")) and not self.is_address(target):
            return f"{self.type(target)}, RETURNED"
        return f"{self.type(spelled)}, {'OPTIONAL' if (function, name) in OPTIONAL else 'GIVEN'}"

    def function(self, name: str) -> str:
        """An initializer for the c_function."""
        result, parameters, may_block = self.headers.functions[name]
        described = [f"{{{self._parameter(name, *each)}}}" for each in parameters.items()]
        values = (f"*({each} *)at[{index}]" for index, each in enumerate(parameters.values()))
        stored = "(void)result;" if result == "void" else f"*({result} *)result ="
        self.lines.append(
            f"static void call_{name}(void *const *at, void *result)\n"
            f"{{\n    (void)at;\n    {stored} ferry_{name}({', '.join(values)});\n}}"
        )
        is_status = result == "ferry_status"
        fields = [f'"{name}"', f"call_{name}", "NULL" if result == "void" else self.type(result)]
        # Whatever can fail may take a lock, whose holder may be waiting for the GIL.
        fields += [str(each).lower() for each in (is_status, is_status or may_block)]
        return f"{{{', '.join(fields)}, {len(described)}, {{{', '.join(described) or '{0}'}}}}}"


def main(include: Path, package: Path, output: Path) -> None:
    tables = Tables(Headers(include))
    source = "".join(each.read_text() for each in package.rglob("*.py"))
    called = sorted(set(re.findall(r"\b_?lib\.(\w+)", source)))
    if missing := [each for each in called if each not in tables.headers.functions]:
        sys.exit(f"the headers do not declare ferry_{missing[0]}, which the Python package calls")
    functions = "".join(f"\n    {tables.function(each)}," for each in called)
    enums = "".join(f"{tables.type(each)}, " for each in tables.headers.enums)
    tensor, queue = tables.type("ferry_tensor *"), tables.type("ferry_queue *")
    tables.lines += [
        f"const c_function c_functions[] = {{{functions}\n    {{0}},\n}};",
        f"c_type *const c_enums[] = {{{enums}NULL}};",
        f"c_type *const c_tensor = {tensor}, *const c_queue = {queue};",
        f"c_type *const c_context = {tables.type('ferry_context *')};",
        f"c_type *const c_tensor_info = {tables.type('ferry_tensor_info')};",
        f"c_type *const c_export = {tables.type(f'{EXPORT} *')};",
    ]
    output.write_text("\n".join(tables.lines) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
