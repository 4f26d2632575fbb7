import { UserError } from '../errors';
import { Json } from '../json';
import { LIMITS, megabytes } from '../limits';
import type { Item } from './graph';

function isItem(value: unknown): value is Item {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Checks nesting and numbers, and counts the keys of all objects. */
function inspect(value: unknown, depth: number): number {
  if (typeof value === 'number' && !Number.isFinite(value))
    throw new UserError('The items hold a number that is not finite.');
  // It would reach the instance with other digits. From 1e21 on, a number is written as a float anyway.
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21)
    throw new UserError('The items hold a whole number too large to pass on exactly. Put it in quotes.');
  if (typeof value !== 'object' || value === null) return 0;
  if (depth > LIMITS.collectionDepth)
    throw new UserError(`The items nest deeper than ${LIMITS.collectionDepth} levels.`);
  const children = Object.values(value);
  return children.reduce<number>(
    (keys, child) => keys + inspect(child, depth + 1),
    Array.isArray(value) ? 0 : children.length,
  );
}

function checkSize(json: string): void {
  if (Buffer.byteLength(json) > LIMITS.collectionBytes)
    throw new UserError(`The items are above the limit of ${megabytes(LIMITS.collectionBytes)}.`);
}

export function checkItems(value: unknown, maxItems: number): Item[] {
  if (!Array.isArray(value) || !value.every(isItem)) throw new UserError('The items must be a list of objects.');
  if (value.length > maxItems) throw new UserError(`There are ${value.length} items, and 'max_items' is ${maxItems}.`);
  inspect(value, 1);
  checkSize(JSON.stringify(value));
  return value;
}

/** The one list in `text`, without the fence or prose around it. Where JSON stands outside it too, nothing is guessed. */
function listIn(text: string): string {
  const emptyList = /^[ \t`]*\[[ \t]*\][ \t`\r]*$/m;
  const start = text.search(/\[\s*\{/);
  const last = Array.from(text.matchAll(/\}\s*\]/g)).at(-1);
  const end = last ? last.index + last[0].length : 0;
  const [list, around] =
    start === -1
      ? [emptyList.test(text) ? '[]' : '', text.replace(emptyList, '')]
      : [text.slice(start, end), `${text.slice(0, start)}\n${text.slice(end)}`];
  const hasMore = around.split('\n').some((line) => /" ?:|^[[\]{},]+$/.test(line.trim()));
  return list && !hasMore ? list : text;
}

export function parseItems(text: string, maxItems: number): Item[] {
  checkSize(text);
  const json = listIn(text);
  const { value } = Json.parse(json);
  if (value === undefined) throw new UserError('The items are not valid JSON. They must be one JSON array of objects.');
  const items = checkItems(value, maxItems);
  // JSON.parse keeps the last of two equal keys. Outside strings, each key has exactly one colon.
  const colons =
    json
      .replace(/\\./g, '')
      .replace(/"[^"]*"/g, '')
      .split(':').length - 1;
  if (colons !== inspect(items, 1)) throw new UserError('An item has the same key twice.');
  return items;
}
