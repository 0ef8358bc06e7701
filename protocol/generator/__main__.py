"""Writes DIR/NAME.h and DIR/NAME.c, under the current folder, from ROOT/DIR/NAME.schema."""

import argparse
import sys
from pathlib import Path

from .header import emit_header
from .outline import SchemaError
from .parser import Loader
from .source import emit_source


def main() -> None:
    parser = argparse.ArgumentParser(prog="protocol.generator", description=__doc__)
    parser.add_argument("root", type=Path, help="the top of the source tree")
    parser.add_argument("stem", help="DIR/NAME")
    arguments = parser.parse_args()
    try:
        schema = Loader(arguments.root).load(arguments.stem)
    except (SchemaError, OSError) as error:
        sys.exit(str(error))
    Path(schema.stem).parent.mkdir(parents=True, exist_ok=True)
    Path(f"{schema.stem}.h").write_text(emit_header(schema), encoding="utf-8")
    Path(f"{schema.stem}.c").write_text(emit_source(schema), encoding="utf-8")


if __name__ == "__main__":
    main()
