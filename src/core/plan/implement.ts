import * as path from 'node:path';
import { UserError } from '../errors';
import { posixRelative, writeNew } from '../files';
import { plannedFiles } from '../plan-format/files';
import { beforeEndLine } from '../plan-format/prompt';
import { plannedSteps } from '../plan-format/steps';
import { projectPath, writeNewWorkflow } from '../project';
import { RunRecord } from '../records/record';
import { changesOf } from '../run/changes/changes';
import { joinFrontMatter } from '../syntax/front-matter';
import { clip, fenced, slug } from '../text';
import { describeComments, openComments } from './comments';
import { stateOf } from './progress';
import type { Plan } from './store';

/** Each stage repeats the goal, and the file must stay within a workflow's limit. */
const MOST_STEPS = 500;

export interface PlanCheck {
  /** The key of the run that was compared. */
  run: string;
  asPlanned: string[];
  unplanned: string[];
  untouched: string[];
}

/** Writes the one-stage workflow that carries an approved plan out. The plan reaches it as a file, so it stays text. */
export function implementationWorkflow(plan: Plan, agent: string, setup?: string): string {
  const { status, title } = plan.info;
  if (status !== 'approved') throw new UserError('Approve the plan first. An edit after an approval needs a new one.');
  const comments = openComments(plan);
  const { text, notes } = plan.parts;
  const brief = [
    fenced('The plan', beforeEndLine(text)),
    notes && fenced('Notes to heed', notes),
    comments.length && fenced('Comments to heed', describeComments(comments)),
    fenced('What was asked', plan.brief),
  ];
  // A command's output may hold a NUL, which an included file may not.
  writeNew(plan.path('implement.md'), brief.filter(Boolean).join('\n\n').replaceAll('\0', ''));
  const attach = plan.attachments.map((file) => posixRelative(plan.root, file));
  const front = {
    schema_version: '1.0',
    name: `Implement: ${title}`,
    ...(setup && { setup }),
    nodes: [{ id: 'implement', mode: 'sequential', providers: [agent], ...(attach.length && { attach }) }],
  };
  const prompt = `Carry out this approved plan, and nothing beyond it. Then say what you changed, and where you had to depart from it.\n\n{{file:${posixRelative(plan.root, plan.path('implement.md'))}}}`;
  writeNew(plan.path('implement.task.md'), joinFrontMatter(front, `## implement\n\n${prompt}\n`));
  return plan.path('implement.task.md');
}

function pathsIn({ text, root }: Plan): string[] {
  return [...new Set(plannedFiles(text, root).map((file) => file.path))];
}

/** A plan may name a folder, or several files with `*`. */
function covers(name: string, file: string): boolean {
  const [first = '', ...pieces] = name.split(/\*+\/?/);
  if (!pieces.length) return file === name || file.startsWith(`${name.replace(/\/$/, '')}/`);
  return file.startsWith(first) && file.endsWith(pieces.at(-1) ?? '') && pieces.every((piece) => file.includes(piece));
}

/** The files that the implementation changed, against those that the plan named. */
export async function checkAgainstPlan(plan: Plan): Promise<PlanCheck> {
  const { run } = await stateOf(plan, true);
  const record = run && RunRecord.open(plan.root, run);
  if (!record) throw new UserError('This plan has no run to compare it with.');
  const planned = pathsIn(plan);
  const changed = (await changesOf(record)).files.filter(({ undone }) => !undone).map((file) => file.path);
  return {
    run: record.folder.key,
    asPlanned: changed.filter((file) => planned.some((name) => covers(name, file))),
    unplanned: changed.filter((file) => !planned.some((name) => covers(name, file))),
    untouched: planned.filter((name) => !changed.some((file) => covers(name, file))),
  };
}

/** An agent wrote the steps, so nothing in them may act as a template, a heading, a marker or a fence. */
function asQuotation(text: string): string {
  return text
    .replaceAll('\0', '')
    .replace(/\{(?=\{)/g, '{ ')
    .replace(/^/gm, '> ');
}

/** Writes a workflow with a stage for each step, and gives its path. */
export function planToWorkflow(plan: Plan, agent: string): string {
  const steps = plannedSteps(plan.body);
  if (!steps.length) throw new UserError('This plan has no steps to make stages of.');
  if (steps.length > MOST_STEPS)
    throw new UserError(`This plan has ${steps.length} steps. A workflow is made of at most ${MOST_STEPS}.`);
  const { title } = plan.info;
  const files = pathsIn(plan);
  const goal = [
    clip(plan.record.request, 2000),
    plan.parts.notes,
    files.length && `The plan's files: ${clip(files.join(', '), 2000)}`,
  ];
  const ids = steps.map((_, index) => `step-${index + 1}`);
  const nodes = ids.map((id, index) => ({
    id,
    mode: 'sequential',
    providers: [agent],
    ...(index && { needs: [ids[index - 1]] }),
  }));
  const sections = steps.map((step, index) =>
    [
      `## ${ids[index]}`,
      `The goal:\n\n${asQuotation(goal.filter(Boolean).join('\n\n'))}`,
      `Do step ${index + 1} of ${steps.length}, and only that:\n\n${asQuotation(step)}`,
      index && `The step before reported:\n\n{{${ids[index - 1]}.output}}`,
    ]
      .filter(Boolean)
      .join('\n\n'),
  );
  return writeNewWorkflow(
    path.join(projectPath(plan.root, 'workflows'), 'from-plans'),
    slug(title).slice(0, 50),
    joinFrontMatter({ schema_version: '1.0', name: title, nodes }, `${sections.join('\n\n')}\n`),
  );
}
