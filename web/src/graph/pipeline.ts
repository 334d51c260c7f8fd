import type { NodeSummary } from "../api/documents";
import { addTo, reach } from "./collections";

const NEIGHBOURS_EACH_WAY = 9;

/** Which relation reads which. */
export class Pipeline {
  readonly nodes: ReadonlyMap<string, NodeSummary>;
  /** The models whose SQL cannot be read, so that they may read anything. */
  readonly unknownReaders: string[];
  private readonly readers = new Map<string, string[]>();

  /** A later node replaces an earlier one of the same name. */
  constructor(nodes: NodeSummary[]) {
    this.nodes = new Map(nodes.map((node) => [node.name, node]));
    this.unknownReaders = [...this.nodes.values()].filter((node) => node.reads_unknown).map(({ name }) => name);
    for (const name of this.nodes.keys()) for (const input of this.inputsOf(name)) addTo(this.readers, input, name);
  }

  inputsOf = (name: string): string[] =>
    this.nodes.get(name)?.depends_on.filter((input) => input !== name && this.nodes.has(input)) ?? [];

  readersOf = (name: string): string[] => this.readers.get(name) ?? [];

  readsItself = (name: string): boolean => this.nodes.get(name)?.depends_on.includes(name) ?? false;

  /** The relations that have a test of this one, or of anything downstream. A test may belong to neither. */
  testersFrom(name: string): string[] {
    const read = new Set([name, ...reach(name, this.readersOf)]);
    return [...this.nodes.values()]
      .filter((node) => node.tests_read.some((one) => read.has(one)))
      .map((node) => node.name);
  }

  /** A relation, with all that is upstream and downstream of it. */
  family(name: string): string[] {
    return [name, ...reach(name, this.inputsOf), ...reach(name, this.readersOf)];
  }

  neighbourhood(name: string): string[] {
    const near = (next: (name: string) => string[]) => reach(name, next, 2).slice(0, NEIGHBOURS_EACH_WAY);
    return [name, ...near(this.inputsOf), ...near(this.readersOf)];
  }

  /** Where to open a project that is too large to draw: a relation with much on both sides. */
  centre(): string | undefined {
    let best: { name?: string; score: number } = { score: -1 };
    for (const name of this.nodes.keys()) {
      const score = (this.inputsOf(name).length + 1) * Math.min(this.readersOf(name).length + 1, 5);
      if (score > best.score) best = { name, score };
    }
    return best.name;
  }
}
