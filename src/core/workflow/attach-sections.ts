import type { Block } from '../syntax/markdown';
import { type Problems, replacement } from '../syntax/problems';
import { type Source, textOf } from '../syntax/source';
import { nearest } from '../text';
import type { DeclaredStage } from './document';
import { headingText, isStageLevel, type Section, splitSections } from './sections';

/** Beyond this many missing sections, looking for what each one meant would be slow and no help. */
const MOST_GUESSES = 50;

/** Gives each stage its section, and reports those that have none or several. */
export function attachSections(source: Source, blocks: Block[], stages: DeclaredStage[], problems: Problems): void {
  const ids = new Set(stages.map((stage) => stage.fields.id));
  const headings = new Map(
    blocks.filter((block) => isStageLevel(block) && ids.has(block.text)).map((block) => [block, block.text]),
  );
  const present = new Set(headings.values());
  const missing = stages.filter(
    ({ fields: { id, mode }, broken }) => !present.has(id) && mode !== 'input' && mode !== 'command' && !broken,
  );
  missing.forEach((stage, index) => {
    const meant = reportMissing(
      source,
      stage,
      index < MOST_GUESSES ? blocks.filter((block) => !headings.has(block)) : [],
      problems,
    );
    // Otherwise its text would be checked as part of the prompt above it.
    if (meant) headings.set(meant, stage.fields.id);
  });

  const sections = new Map<string, Section>();
  for (const section of splitSections(source, blocks, headings, problems)) {
    if (!sections.has(section.id)) sections.set(section.id, section);
    else
      problems.error('duplicate-section', section.heading, `Duplicate node section '## ${section.id}'. Merge the two.`);
  }
  for (const stage of stages) {
    const { id, mode } = stage.fields;
    stage.section = sections.get(id);
    stage.segments = stage.section?.segments ?? [];
    if (stage.section && mode === 'input')
      problems.error('input-section', stage.section.heading, `Input stage '${id}' has no prompt. Remove this section.`);
  }
}

/** Gives the heading among `others` that was meant to start the section, if there is one. */
function reportMissing(source: Source, stage: DeclaredStage, others: Block[], problems: Problems): Block | undefined {
  const { id } = stage.fields;
  const lack = `Missing node section: stage '${id}' needs its prompt under '## ${id}'.`;
  const complain = (more: string, fix?: ReturnType<typeof replacement>): void =>
    problems.error('missing-section', stage.at('id'), lack + more, { fix });

  const strays = others.filter(isStageLevel);
  const misspelt = nearest(
    id,
    strays.map(({ text }) => text),
  );
  const meant =
    others.find(({ kind, topLevel, text }) => kind === 'heading' && topLevel && text === id) ??
    strays.find(({ text }) => text === misspelt);
  if (meant) {
    const written = textOf(meant.span).trimEnd();
    const place =
      meant.level === 2 ? headingText(meant) : source.span(meant.span.start, meant.span.start + written.length);
    complain(
      ` Did you mean that by '${'#'.repeat(meant.level)} ${meant.text}'?`,
      replacement(`Change the heading to '## ${id}'`, place, meant.level === 2 ? id : `## ${id}`),
    );
    return meant;
  }
  const hiding = others.find(({ kind, text }) => kind !== 'prose' && `\n${text}\n`.includes(`\n## ${id}\n`));
  if (hiding) {
    const line = source.position(hiding.span.start).line + 1;
    complain(
      ` That heading is inside the ${hiding.kind === 'code' ? 'code' : 'HTML'} block of line ${line}. End the block before it.`,
    );
    return undefined;
  }
  const addition = `${/[\r\n]$/.test(source.text.slice(-1)) ? '' : '\n'}\n## ${id}\n\n`.replaceAll(
    '\n',
    source.lineBreak,
  );
  complain('', replacement(`Add the section '## ${id}'`, source.span(source.text.length), addition));
  return undefined;
}
