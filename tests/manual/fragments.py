"""Turns the C fragments of a page into one source file, whose `main` is c/fragment.c."""

from __future__ import annotations

import re

from blocks import HERE, Block, page_name

AT_FILE_SCOPE = ("FERRY_KERNEL(", "FERRY_DEFINITIONS(", "static ", "typedef ", "#")


def is_fragment(block: Block) -> bool:
    return block.language == "c" and not re.search(r"^int main\(", block.code, re.MULTILINE)


def paragraphs(block: Block) -> list[tuple[int, str]]:
    """Each with its line in the page. A blank line within braces ends none."""
    found = [(block.line + 1, "")]
    for number, line in enumerate(block.code.splitlines(), block.line + 1):
        start, text = found[-1]
        if line or text.count("{") > text.count("}"):
            found[-1] = (start, text + line + "\n")
        else:
            found.append((number + 1, ""))
    return found


def function_of(block: Block) -> str:
    outside, inside = "", ""
    for line, text in paragraphs(block):
        located = f'#line {line} "{block.page}"\n{text}'
        if text.startswith(AT_FILE_SCOPE):
            outside += located
        else:
            inside += located
    if status := block.mark("fails"):
        inside = f"expect_failure({status});\n{inside}"
    checks = "".join(f"#line {block.line}\nEXPECT({check});\n" for check in block.checks)
    return f"{outside}static void fragment_{block.line}(void)\n{{\n{inside}{checks}}}\n"


def source_of(fragments: list[Block]) -> str:
    prelude = HERE / "pages" / f"{page_name(fragments[0].page)}.h"
    cases = "".join(f"case {each.line}: fragment_{each.line}(); break;\n" for each in fragments)
    return (
        '#include "fragment.h"\n'
        + (f'#include "{prelude}"\n' if prelude.exists() else "static void set_up(void) {}\n")
        + "".join(map(function_of, fragments))
        + "void run_fragment(long line)\n"
        + f"{{\nset_up();\nswitch (line) {{\n{cases}default: abort();\n}}\n}}\n"
    )
