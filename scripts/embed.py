"""Write files as a C++ source; cmake/Embed.cmake is the caller.

usage: embed.py OUTPUT FUNCTION ROOT FILE...
"""

import sys
from pathlib import Path

ESCAPES = [chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in range(256)]


def string_view(content: bytes) -> str:
    text = "".join(ESCAPES[byte] for byte in content)
    return f'{{"{text}", {len(content)}}}'


def main() -> None:
    output, function, root, *files = sys.argv[1:]
    entries = "".join(
        f"    {{{string_view(bytes(path.relative_to(root)))}, {string_view(path.read_bytes())}}},\n"
        for path in sorted(map(Path, files))
    )
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    Path(output).write_text(
        '#include <span>\n\n#include "base/embedded.hpp"\n\nnamespace hw {\n'
        f"std::span<const EmbeddedFile> {function}() {{\n"
        f"  static constexpr EmbeddedFile files[] = {{\n{entries}  }};\n  return files;\n}}\n}}\n"
    )


if __name__ == "__main__":
    main()
