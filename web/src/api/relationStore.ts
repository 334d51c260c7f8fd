import type { Backend } from "./backend";
import type { Relation } from "./documents";

export type Relations = ReadonlyMap<string, Relation>;

/** Fetches the details of relations as they are needed, for one revision of the project. */
export class RelationStore {
  private readonly known = new Map<string, Relation>();

  constructor(
    private readonly backend: Backend,
    private readonly isSaved: (name: string) => boolean,
  ) {}

  /** Everything known so far, which then includes `names`. */
  async load(names: string[]): Promise<Relations> {
    const missing = names.filter((name) => !this.known.has(name));
    for (const relation of await this.backend.relations(missing)) this.known.set(relation.name, relation);
    const absent = missing.find((name) => !this.known.has(name) && this.isSaved(name));
    if (absent !== undefined) throw new Error(`the server no longer has \`${absent}\``);
    return new Map(this.known);
  }
}
