import { isAlias, isMap, isNode, isScalar, isSeq, type Pair, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { clip } from '../text';
import type { Problems } from './problems';
import { type Source, type Span, textOf, touches } from './source';
import { MOST_NESTING, parseYaml } from './yaml-parse';

export type Path = readonly PropertyKey[];
type YamlPair = Pair<ParsedNode, ParsedNode | null>;

const TRUE_WORD = /^(true|yes|on)$/i;
const FALSE_WORD = /^(false|no|off)$/i;
const NOTHING = /^(~|null|Null|NULL|)$/;
const MOST_ALIASED_VALUES = 500_000;
/** A long text behind an alias counts as several values. */
const CHARS_PER_VALUE = 32;
/** A mapping with more keys gets an index. */
const MOST_SEARCHED = 16;

export function readBoolean(text: string): boolean | undefined {
  if (TRUE_WORD.test(text)) return true;
  return FALSE_WORD.test(text) ? false : undefined;
}

/** It has no quotes and no tag for text, so it may stand for a number, a boolean or nothing. */
export function isPlain({ type, tag }: Scalar): boolean {
  return type === 'PLAIN' && !tag?.endsWith('str');
}

/** A scalar as it was typed, so that `1.0` and `010` keep their spelling; the schema gives it a type. */
function asSpelled(scalar: Scalar.Parsed): unknown {
  return isPlain(scalar) && NOTHING.test(scalar.source) ? null : scalar.source;
}

/** A scalar as YAML types it, with the booleans of 1.1, for free-form data that has no schema. */
function asTyped(scalar: Scalar.Parsed): unknown {
  if (!isPlain(scalar)) return scalar.source;
  const { source, value } = scalar;
  // Digits too large for a number, such as the commit 1e999, are text.
  const isNumber = typeof value === 'number' && (Number.isFinite(value) || !/\d/.test(source));
  return isNumber ? value : (readBoolean(source) ?? asSpelled(scalar));
}

function keyOf({ key }: YamlPair): string {
  return isScalar(key) ? key.source : '(not text)';
}

/** A YAML text inside a source file, which can say where each of its values stands. */
export class YamlBlock {
  /** Undefined where nothing could be understood. */
  readonly value: unknown;
  readonly hasSyntaxErrors: boolean;
  private readonly root: ParsedNode | undefined;
  private readonly anchors = new Map<string, ParsedNode>();
  private readonly pairs = new Map<YAMLMap.Parsed, Map<string, YamlPair>>();
  private readonly typed = new Map<ParsedNode | undefined, unknown>();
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
    this.root = root ?? undefined;
    this.value = root === undefined ? undefined : this.convert(this.root, asSpelled, 0, false);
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

  nodeAt(path: Path): ParsedNode | undefined {
    const { node, exact } = this.walk(path);
    return exact ? node : undefined;
  }

  /** Where the value at `path` stands. A collection or a missing value is marked by its nearest key. */
  at(path: Path): Span {
    const { node, key, exact } = this.walk(path);
    // A scalar may be short for a list or a mapping, as in `providers: claude`.
    if ((exact && isAlias(node)) || (isScalar(node) && (node.source !== '' || !isPlain(node))))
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
    const isHere = (node: ParsedNode | null): boolean => node !== null && touches(this.spanOf(node), offset);
    const path: PropertyKey[] = [];
    for (let node = this.root; node && isHere(node); ) {
      if (isScalar(node)) return { path, isKey: false, span: this.spanOf(node) };
      if (isSeq(node)) {
        const index = node.items.findLastIndex(isHere);
        path.push(index);
        node = node.items[index];
        continue;
      }
      const pair = isMap(node) && node.items.findLast(({ key, value }) => isHere(key) || isHere(value));
      if (!pair) break;
      path.push(keyOf(pair));
      if (isHere(pair.key)) return { path, isKey: true, span: this.spanOf(pair.key) };
      node = pair.value ?? undefined;
    }
    return undefined;
  }

  spanOf(node: ParsedNode | undefined): Span {
    const [start, end] = node?.range ?? [0, 0];
    return this.source.span(this.start + start, this.start + end);
  }

  private walk(path: Path): { node: ParsedNode | undefined; key: ParsedNode | undefined; exact: boolean } {
    let node = this.root;
    let key: ParsedNode | undefined;
    for (const step of path) {
      const parent = isAlias(node) ? this.anchors.get(node.source) : node;
      const pair = isMap(parent) ? this.pairOf(parent, String(step).trim()) : undefined;
      const child = isSeq(parent) && typeof step === 'number' ? parent.items[step] : pair?.value;
      if (!child && !pair) return { node, key, exact: false };
      node = child ?? undefined;
      key = pair?.key;
    }
    return { node, key, exact: true };
  }

  private pairOf(mapping: YAMLMap.Parsed, key: string): YamlPair | undefined {
    if (mapping.items.length <= MOST_SEARCHED) return mapping.items.find((pair) => keyOf(pair).trim() === key);
    let byKey = this.pairs.get(mapping);
    if (!byKey) {
      byKey = new Map(mapping.items.toReversed().map((pair) => [keyOf(pair).trim(), pair]));
      this.pairs.set(mapping, byKey);
    }
    return byKey.get(key);
  }

  private convert(
    node: ParsedNode | null | undefined,
    read: (scalar: Scalar.Parsed) => unknown,
    depth: number,
    aliased: boolean,
  ): unknown {
    if (depth > MOST_NESTING) this.aliasBudget = -1;
    if (aliased) this.aliasBudget -= 1 + (isScalar(node) ? node.source.length / CHARS_PER_VALUE : 0);
    if (!isNode(node) || this.aliasBudget < 0) return null;
    if (isAlias(node)) {
      const target = this.anchors.get(node.source);
      if (!target && !this.hasSyntaxErrors)
        this.problems.error(
          'yaml',
          this.spanOf(node),
          'No anchor of this name comes before it. Quote a value that starts with *.',
        );
      return this.convert(target, read, depth + 1, true);
    }
    if (node.anchor && !aliased) this.anchors.set(node.anchor, node);
    if (isScalar(node)) return read(node);
    if (isSeq(node)) return node.items.map((item) => this.convert(item, read, depth + 1, aliased));
    // YAML reads an unquoted `{{file:x}}` as a mapping inside a mapping, which nobody means.
    if (node.flow && this.source.text.startsWith('{{', this.start + node.range[0]))
      return textOf(this.spanOf(node)).trim();
    let entries: Record<string, unknown> = {};
    for (const pair of node.items) {
      const key = keyOf(pair);
      if (key === '<<')
        this.problems.error('yaml', this.spanOf(pair.key), 'Merge keys (<<) are not supported. Write the keys out.');
      else if (!Object.hasOwn(entries, key)) {
        const value = this.convert(pair.value, read, depth + 1, aliased);
        // Assigning to this key would set the prototype.
        if (key === '__proto__') entries = { ...entries, [key]: value };
        else entries[key] = value;
      } else if (!this.hasSyntaxErrors)
        this.problems.error(
          'duplicate-key',
          this.spanOf(pair.key),
          `Duplicate key ${this.quote(key) ?? 'here'}. Remove one of the two.`,
        );
    }
    return entries;
  }
}
