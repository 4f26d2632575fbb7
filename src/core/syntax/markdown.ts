import MarkdownIt from 'markdown-it';
import type { Source, Span } from './source';

export interface Block {
  kind: 'heading' | 'html' | 'code' | 'prose';
  /** Whole lines, with the last line break. */
  span: Span;
  /** Not inside a quote or list. */
  topLevel: boolean;
  /** A heading's level; 0 for other blocks. */
  level: number;
  text: string;
}

let parser: InstanceType<typeof MarkdownIt> | undefined;

/** How far into a quote a line without `>` may still continue it. */
const MOST_LAZY_LINES = 100;

function createParser(): InstanceType<typeof MarkdownIt> {
  const created = new MarkdownIt('commonmark').disable(['inline', 'text_join']);
  // Each quote looks ahead through all such lines, which takes quadratic time where quotes and text alternate.
  created.block.ruler.before(
    'code',
    'long_quote',
    (state, line, _end, silent) => silent && line - state.line > MOST_LAZY_LINES,
    {
      alt: ['blockquote'],
    },
  );
  return created;
}

/** The CommonMark blocks of `source` from the start of line `firstLine` on. Inline syntax is not parsed. */
export function parseBlocks(source: Source, firstLine = 0): Block[] {
  parser ??= createParser();
  const tokens = parser.parse(source.text.slice(source.lineStart(firstLine)), {});
  const blocks: Block[] = [];
  tokens.forEach((token, index) => {
    if (!token.map) return;
    const span = source.span(source.lineStart(firstLine + token.map[0]), source.lineStart(firstLine + token.map[1]));
    const add = (kind: Block['kind'], text: string, level = 0): number =>
      blocks.push({ kind, span, topLevel: token.level === 0, level, text });
    if (token.type === 'heading_open')
      add('heading', tokens[index + 1]?.content.trim() ?? '', Number(token.tag.slice(1)));
    else if (token.type === 'html_block') add('html', token.content);
    else if (token.type === 'fence' || token.type === 'code_block') add('code', token.content);
    else if (token.type === 'paragraph_open') add('prose', tokens[index + 1]?.content ?? '');
  });
  return blocks;
}

/** The code blocks and code spans among `blocks`, in order. */
export function codeSpans(blocks: readonly Block[]): Span[] {
  return blocks.flatMap(({ kind, span }) => (kind === 'code' ? [span] : backtickSpans(span)));
}

/** markdown-it gives no columns, so backtick runs are paired here: each with the next of its length. */
function backtickSpans({ source, start, end }: Span): Span[] {
  const runs = [...source.text.slice(start, end).matchAll(/`+/g)];
  const nextOfLength = new Map<number, number>();
  const closers: (number | undefined)[] = [];
  for (let index = runs.length - 1; index >= 0; index--) {
    const length = runs[index]?.[0].length ?? 0;
    closers[index] = nextOfLength.get(length);
    nextOfLength.set(length, index);
  }
  const spans: Span[] = [];
  for (let index = 0; index < runs.length; index++) {
    const closer = closers[index];
    if (closer === undefined) continue;
    spans.push(source.span(start + (runs[index]?.index ?? 0), start + (runs[closer]?.index ?? 0)));
    index = closer;
  }
  return spans;
}
