// Paths into structs, by the rules of src/lineage/fields.hpp. The empty path is the whole column.

import type { Input } from "../api/documents";

function joinPath(outer: string, inner: string): string {
  return [outer, inner].filter(Boolean).join(".");
}

/** The rest of `path`, where it is `outer` or lies inside it. */
function pathInside(outer: string, path: string): string | undefined {
  if (outer === "") return path;
  return `${path}.`.toLowerCase().startsWith(`${outer}.`.toLowerCase()) ? path.slice(outer.length + 1) : undefined;
}

/** The part of the input that this part of its reader is made from, if any is. */
export function fieldRead({ field = "", into = "", same_shape }: Input, wanted: string): string | undefined {
  if (pathInside(wanted, into) !== undefined) return field;
  const deeper = pathInside(into, wanted);
  return deeper === undefined ? undefined : joinPath(field, same_shape ? deeper : "");
}

/** The part of its reader that changes when this part of the input does, if any does. */
export function fieldReached({ field = "", into = "", same_shape }: Input, changed: string): string | undefined {
  const rest = pathInside(field, changed);
  if (rest !== undefined) return joinPath(into, same_shape ? rest : "");
  return pathInside(changed, field) === undefined ? undefined : into;
}
