import { isAlias, isMap, isNode, isScalar, isSeq, type Node, type Pair, type Scalar, type YAMLMap } from 'yaml';
import { clip } from '../text';
import type { Problems } from './problems';
import { type Source, type Span, touches } from './source';
import { MOST_NESTING, parseYaml } from './yaml-syntax';

export type Path = readonly PropertyKey[];

const TRUE_WORD = /^(true|yes|on)$/i;
const FALSE_WORD = /^(false|no|off)$/i;
const MOST_ALIASED_VALUES = 500_000;
/** A long text behind an alias counts as several values. */
const CHARS_PER_VALUE = 32;

export function readBoolean(text: string): boolean | undefined {
  if (TRUE_WORD.test(text)) return true;
  return FALSE_WORD.test(text) ? false : undefined;
}

/** A scalar as it was typed, so that `1.0` and `010` keep their spelling; the schema gives it a type. */
function asSpelled(scalar: Scalar): unknown {
  return scalar.value === null ? null : (scalar.source ?? String(scalar.value));
}

/** A scalar as YAML 1.1 types it, for free-form data that has no schema. */
function asTyped(scalar: Scalar): unknown {
  const word = scalar.type === 'PLAIN' && typeof scalar.value === 'string' ? readBoolean(scalar.value) : undefined;
  return word ?? scalar.value;
}

function keyOf(pair: Pair): string {
  return isScalar(pair.key) ? (pair.key.source ?? String(pair.key.value)) : '(not text)';
}

/** A YAML text inside a source file, which can say where each of its values stands. */
export class YamlBlock {
  /** Undefined where nothing could be understood. */
  readonly value: unknown;
  readonly root: Node | null;
  readonly hasSyntaxErrors: boolean;
  private readonly anchors = new Map<string, Node>();
  private readonly pairs = new Map<YAMLMap, Map<string, Pair>>();
  private readonly typed = new Map<Node | undefined, unknown>();
  private aliasBudget = MOST_ALIASED_VALUES;

  /** A `confidential` file may hold secrets anywhere, and its problems quote none of it. */
  constructor(
    readonly source: Source,
    readonly start: number,
    readonly end: number,
    private readonly problems: Problems,
    readonly confidential = false,
  ) {
    const { root, faults } = parseYaml(source.text.slice(start, end).replace(/\r(?!\n)/g, '\n'));
    for (const fault of faults)
      problems.error(fault.code, source.span(start + fault.start, Math.min(end, start + fault.end)), fault.message);
    this.hasSyntaxErrors = faults.length > 0;
    this.root = root ?? null;
    this.value = root === undefined ? undefined : this.convert(root, asSpelled, 0, false);
    if (this.aliasBudget < 0) {
      problems.error('limit', source.span(start), 'The aliases of this YAML nest too deeply or expand to too much.');
      this.value = undefined;
    }
  }

  /** A key as a message may name it. A mistyped line can turn a secret into a key. */
  quote(key: string): string | undefined {
    return this.confidential && !/^[a-z_]{1,40}$/.test(key) ? undefined : `'${clip(key, 60)}'`;
  }

  typedAt(path: Path): unknown {
    const node = this.nodeAt(path);
    this.aliasBudget = MOST_ALIASED_VALUES;
    if (!this.typed.has(node)) this.typed.set(node, this.convert(node, asTyped, 0, false));
    return this.typed.get(node);
  }

  nodeAt(path: Path): Node | undefined {
    const { node, exact } = this.walk(path);
    return exact && isNode(node) ? node : undefined;
  }

  /** Where the value at `path` stands. A collection or a missing value is marked by its nearest key. */
  at(path: Path): Span {
    const { node, key, exact } = this.walk(path);
    // A scalar may be short for a list or a mapping, as in `providers: claude`.
    if ((exact && isAlias(node)) || (isScalar(node) && (node.source !== '' || node.type !== 'PLAIN')))
      return this.spanOf(node);
    const first = isMap(node) ? node.items[0] : undefined;
    return this.spanOf(key ?? (isScalar(first?.value) && first.value.source ? first.value : (first?.key ?? node)));
  }

  keyAt(path: Path): Span {
    const { key } = this.walk(path);
    return key ? this.spanOf(key) : this.at(path);
  }

  /** The key or value that `offset` touches. The path of a key includes that key. */
  scalarAt(offset: number): { path: Path; isKey: boolean; span: Span } | undefined {
    const isHere = (node: unknown): boolean => isNode(node) && touches(this.spanOf(node), offset);
    const path: PropertyKey[] = [];
    for (let node: unknown = this.root; isHere(node); ) {
      if (isScalar(node)) return { path, isKey: false, span: this.spanOf(node) };
      if (isSeq(node)) {
        const index = node.items.findLastIndex(isHere);
        path.push(index);
        node = node.items[index];
        continue;
      }
      const pair = isMap(node) ? node.items.findLast(({ key, value }) => isHere(key) || isHere(value)) : undefined;
      if (!pair) break;
      path.push(keyOf(pair));
      if (isHere(pair.key)) return { path, isKey: true, span: this.spanOf(pair.key) };
      node = pair.value;
    }
    return undefined;
  }

  spanOf(node: unknown): Span {
    const [from, to] = (isNode(node) && node.range) || [0, 0];
    return this.source.span(this.start + from, this.start + to);
  }

  private walk(path: Path): { node: unknown; key: unknown; exact: boolean } {
    let node: unknown = this.root;
    let key: unknown;
    for (const step of path) {
      const parent = isAlias(node) ? this.anchors.get(node.source) : node;
      const pair = isMap(parent) ? this.pairOf(parent, String(step).trim()) : undefined;
      const child = isSeq(parent) && typeof step === 'number' ? parent.items[step] : pair?.value;
      if (child === undefined) return { node, key, exact: false };
      [node, key] = [child, pair?.key];
    }
    return { node, key, exact: true };
  }

  private pairOf(map: YAMLMap, key: string): Pair | undefined {
    let byKey = this.pairs.get(map);
    if (!byKey) {
      byKey = new Map(map.items.toReversed().map((pair) => [keyOf(pair).trim(), pair]));
      this.pairs.set(map, byKey);
    }
    return byKey.get(key);
  }

  private convert(node: unknown, scalar: (node: Scalar) => unknown, depth: number, aliased: boolean): unknown {
    if (depth > MOST_NESTING) this.aliasBudget = -1;
    if (aliased) this.aliasBudget -= 1 + (isScalar(node) ? (node.source?.length ?? 0) / CHARS_PER_VALUE : 0);
    if (!isNode(node) || this.aliasBudget < 0) return null;
    if (isAlias(node)) {
      const target = this.anchors.get(node.source);
      if (!target && !this.hasSyntaxErrors)
        this.problems.error(
          'yaml',
          this.spanOf(node),
          'No anchor of this name comes before it. Quote a value that starts with *.',
        );
      return this.convert(target, scalar, depth + 1, true);
    }
    if (node.anchor && !aliased) this.anchors.set(node.anchor, node);
    if (isScalar(node)) return scalar(node);
    if (isSeq(node)) return node.items.map((item) => this.convert(item, scalar, depth + 1, aliased));
    const template = this.bareTemplate(node);
    if (template) return template;
    const entries = new Map<string, unknown>();
    for (const pair of node.items) {
      const key = keyOf(pair);
      if (key === '<<')
        this.problems.error('yaml', this.spanOf(pair.key), 'Merge keys (<<) are not supported. Write the keys out.');
      else if (!entries.has(key)) entries.set(key, this.convert(pair.value, scalar, depth + 1, aliased));
      else if (!this.hasSyntaxErrors)
        this.problems.error(
          'duplicate-key',
          this.spanOf(pair.key),
          `Duplicate key ${this.quote(key) ?? 'here'}. Remove one of the two.`,
        );
    }
    return Object.fromEntries(entries);
  }

  /** YAML reads an unquoted `{{file:x}}` as a map inside a map, which nobody means. */
  private bareTemplate(node: Node): string | undefined {
    const { start, end } = this.spanOf(node);
    return isMap(node) && node.flow && this.source.text.startsWith('{{', start)
      ? this.source.text.slice(start, end).trim()
      : undefined;
  }
}
