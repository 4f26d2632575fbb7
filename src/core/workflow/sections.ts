import type { Audience } from './graph';
import { type Block, codeSpans } from './markdown';
import type { Problems } from './problems';
import { type Source, type Span, textOf } from './source';
import { type Piece, splitTemplate } from './templates';

export interface PromptSegment {
  role: Audience;
  pieces: Piece[];
}

export interface Section {
  id: string;
  /** The id inside the heading. */
  heading: Span;
  /** From the heading's line to the next stage's heading. */
  span: Span;
  segments: PromptSegment[];
}

const MARKER = /^<!--\s*(\/?)crewplane:(executor|reviewer)\s*-->$/;
const MARKER_LIKE = /^<!--\s*(\/\s*)?crewplane\s*:/i;

export function isStageLevel(block: Block): boolean {
  return block.kind === 'heading' && block.topLevel && block.level === 2;
}

export function headingText({ span, text }: Block): Span {
  const start = span.start + Math.max(0, textOf(span).indexOf(text));
  return span.source.span(start, start + text.length);
}

export function splitSections(
  source: Source,
  blocks: readonly Block[],
  ids: ReadonlySet<string>,
  problems: Problems,
): Section[] {
  const groups: { heading: Block; body: Block[] }[] = [];
  for (const block of blocks) {
    if (isStageLevel(block) && ids.has(block.text)) groups.push({ heading: block, body: [] });
    else groups.at(-1)?.body.push(block);
  }
  return groups.map(({ heading, body }, index) => {
    const end = groups[index + 1]?.heading.span.start ?? source.text.length;
    return {
      id: heading.text,
      heading: headingText(heading),
      span: source.span(heading.span.start, end),
      segments: splitRoles(source.span(heading.span.end, end), body, problems),
    };
  });
}

function splitRoles({ source, start, end }: Span, blocks: readonly Block[], problems: Problems): PromptSegment[] {
  const segments: PromptSegment[] = [];
  const isCode = codeTest(blocks);
  let open: { role: Audience; span: Span } | undefined;
  let from = start;
  const take = (to: number): void => {
    const span = source.span(from, to);
    if (to > from) segments.push({ role: open?.role ?? 'shared', pieces: splitTemplate(textOf(span), span, isCode) });
  };
  for (const block of blocks) {
    const text = block.text.trim();
    if (block.kind !== 'html' || !block.topLevel || !MARKER_LIKE.test(text)) continue;
    const span = source.span(block.span.start, block.span.start + textOf(block.span).trimEnd().length);
    const complain = (message: string): void => problems.error('role-marker', span, message);
    const [, closes, word] = MARKER.exec(text) ?? [];
    if (!word) {
      complain(
        'Malformed role marker. Write <!-- crewplane:executor --> or <!-- crewplane:reviewer --> alone on its line.',
      );
      continue;
    }
    if (!closes && open) complain(`Role blocks cannot nest. Close the ${open.role} block first.`);
    else if (closes && !open) complain(`This closes a ${word} block that was never opened.`);
    else if (closes && open?.role !== word) complain(`This closes a ${word} block, but the open one is ${open?.role}.`);
    else if (closes && !source.text.slice(from, block.span.start).trim())
      complain(`This ${word} block is empty. Add text or remove it.`);
    take(block.span.start);
    from = block.span.end;
    open = closes ? undefined : { role: word === 'executor' ? 'executor' : 'reviewer', span };
  }
  if (open)
    problems.error(
      'role-marker',
      open.span,
      `This block is never closed. End it with <!-- /crewplane:${open.role} -->.`,
    );
  take(end);
  return segments;
}

/** Offsets must be asked for in rising order. */
function codeTest(blocks: readonly Block[]): (offset: number) => boolean {
  let spans: Span[] | undefined;
  let next = 0;
  return (offset) => {
    spans ??= codeSpans(blocks);
    while ((spans[next]?.end ?? Infinity) <= offset) next++;
    return (spans[next]?.start ?? Infinity) <= offset;
  };
}
