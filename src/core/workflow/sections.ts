import { type Block, codeSpans } from '../syntax/markdown';
import { type Fix, type Problems, replacement } from '../syntax/problems';
import { type Source, type Span, textOf } from '../syntax/source';
import { nearest } from '../text';
import type { Audience } from './graph';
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

const ROLES = ['executor', 'reviewer'] as const;
const MARKER = /^<!--\s*\/?crewplane:(executor|reviewer)\s*-->$/;
const MARKER_LIKE = /^<!--\s*(\/\s*)?crewplane\s*:\s*(\w*)/i;

export function isStageLevel(block: Block): boolean {
  return block.kind === 'heading' && block.topLevel && block.level === 2;
}

export function headingText({ span, text }: Block): Span {
  const start = span.start + Math.max(0, textOf(span).indexOf(text));
  return span.source.span(start, start + text.length);
}

/** `headings` are the blocks that start a section, each with the id of its stage. */
export function splitSections(
  source: Source,
  blocks: readonly Block[],
  headings: ReadonlyMap<Block, string>,
  problems: Problems,
): Section[] {
  const groups: { id: string; heading: Block; body: Block[] }[] = [];
  for (const block of blocks) {
    const id = headings.get(block);
    if (id !== undefined) groups.push({ id, heading: block, body: [] });
    else groups.at(-1)?.body.push(block);
  }
  return groups.map(({ id, heading, body }, index) => {
    const end = groups[index + 1]?.heading.span.start ?? source.text.length;
    return {
      id,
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
  /** After one slip, it is unknown how the section's other markers were meant to pair. */
  let unsure = false;
  const take = (to: number): void => {
    const span = source.span(from, to);
    if (to > from) segments.push({ role: open?.role ?? 'shared', pieces: splitTemplate(textOf(span), span, isCode) });
  };
  for (const block of blocks) {
    const text = block.text.trim();
    if (block.kind !== 'html' || !block.topLevel || !MARKER_LIKE.test(text)) continue;
    const span = source.span(block.span.start, block.span.start + textOf(block.span).trimEnd().length);
    const complain = (message: string, fix?: Fix): void => problems.error('role-marker', span, message, { fix });
    // A malformed marker still opens or closes, or its partner would be blamed too.
    const [written = '', closes, word = ''] = MARKER_LIKE.exec(text) ?? [];
    const role = ROLES.find((each) => each === word) ?? nearest(word, ROLES) ?? (closes && open?.role);
    if (!MARKER.test(text)) {
      const proper = `<!-- ${closes ? '/' : ''}crewplane:${role} -->`;
      const isAlone = role && /^\s*-->$/.test(text.slice(written.length));
      complain(
        'Malformed role marker. Write <!-- crewplane:executor --> or <!-- crewplane:reviewer --> alone on its line.',
        isAlone ? replacement(`Change to ${proper}`, span, proper) : undefined,
      );
      unsure = true;
    } else if (!closes && open && !unsure) complain(`Role blocks cannot nest. Close the ${open.role} block first.`);
    else if (closes && !open && !unsure) complain(`This closes a block for the ${word} that was never opened.`);
    else if (closes && open && open.role !== word && !unsure)
      complain(`This closes a block for the ${word}, but the open one is for the ${open.role}.`);
    else if (closes && open && !unsure && !source.text.slice(from, block.span.start).trim())
      complain(`This ${word} block is empty. Add text or remove it.`);
    unsure ||= !closes && open !== undefined;
    take(block.span.start);
    from = block.span.end;
    open = closes ? undefined : { role: ROLES.find((each) => each === role) ?? 'shared', span };
  }
  if (open && !unsure) {
    const closing = `<!-- /crewplane:${open.role} -->`;
    const last = source.span(start + source.text.slice(start, end).trimEnd().length);
    problems.error('role-marker', open.span, `This block is never closed. End it with ${closing}.`, {
      fix: replacement('Close the block at the end of the section', last, source.lineBreak + closing),
    });
  }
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
