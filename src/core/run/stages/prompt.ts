import * as path from 'node:path';
import { readIfPresent } from '../../files';
import type { RunFolder } from '../../records/layout';
import { readArtifact, verifiedPath } from '../../records/results';
import { countCodePoints, fenced, formatCount } from '../../text';
import { type Audience, isAgentStage, type Part, type Segment } from '../../workflow/graph';
import { readCommittedFile } from '../../workspace/commits';
import { artifactOf, type Run, StageFailure, type Work } from '../context';

/** Values of environment variables stay apart from the text, so that they can be left out of what is saved. */
export type Prompt = (string | { name: string; value: string })[];

export function sentText(prompt: Prompt): string {
  return prompt.map((piece) => (typeof piece === 'string' ? piece : piece.value)).join('');
}

export function savedText(prompt: Prompt): string {
  return prompt.map((piece) => (typeof piece === 'string' ? piece : `{{env:${piece.name}}}`)).join('');
}

export function paragraphs(...parts: (Prompt | string | false | undefined)[]): Prompt {
  return parts
    .filter((part) => part !== false && part !== undefined && part.length > 0)
    .flatMap((part, index) => [...(index ? ['\n\n'] : []), ...(Array.isArray(part) ? part : [String(part)])]);
}

/** Each injected item is measured by itself, never the whole prompt. */
export function withinBudget({ run, stage }: Work, what: string, text: string): string {
  if (!isAgentStage(stage) || text.length <= Math.min(stage.warnChars ?? Infinity, stage.failChars ?? Infinity))
    return text;
  const size = countCodePoints(text);
  const measure = `${what} has ${formatCount(size)} characters`;
  if (size > (stage.failChars ?? Infinity)) {
    throw new StageFailure(
      `Prompt budget exceeded: ${measure}, and 'fail_threshold_chars' is ${stage.failChars}. Hand on its findings or its path, or raise the limit.`,
    );
  }
  if (size > (stage.warnChars ?? Infinity))
    run.journal.note(
      'warning',
      'prompt_budget_warning',
      `${measure}, which is above the warning threshold of ${stage.warnChars}.`,
      stage.id,
    );
  return text;
}

export function readResult(run: Run, stage: string, kind: 'output' | 'findings'): string {
  return readArtifact(run.journal.folder, artifactOf(run, stage, kind));
}

async function renderPart(work: Work, part: Part): Promise<Prompt[number]> {
  const { run } = work;
  switch (part.kind) {
    case 'text':
      return part.text;
    case 'env':
      return part;
    case 'committed-file':
      return withinBudget(
        work,
        part.path,
        await readCommittedFile(run.project.root, work.commits?.after ?? 'HEAD', part.path),
      );
    case 'artifact': {
      const [name, aspect] = part.name.split('_');
      const kind = name === 'findings' ? 'findings' : 'output';
      const artifact = artifactOf(run, part.stage, kind);
      if (aspect === 'path') return verifiedPath(run.journal.folder, artifact);
      if (aspect) return aspect === 'size' ? String(artifact.size_bytes) : artifact.sha256;
      return withinBudget(work, `{{${part.stage}.${part.name}}}`, readArtifact(run.journal.folder, artifact));
    }
  }
}

export function renderParts(work: Work, parts: readonly Part[]): Promise<Prompt> {
  return Promise.all(parts.map((part) => renderPart(work, part)));
}

export function renderPrompt(work: Work, segments: readonly Segment[], role: Audience): Promise<Prompt> {
  return renderParts(
    work,
    segments.flatMap((segment) => (segment.role === role || segment.role === 'shared' ? segment.parts : [])),
  );
}

export function previousAnswerFile(folder: RunFolder, stage: string): string {
  return path.join(folder.stage(stage), 'previous-answer.md');
}

const ANSWER_AGAIN = 'Address the feedback, and give your complete answer again.';

/** What a stage that was sent back is told, after its own prompt. */
export function feedbackSection({ run, stage }: Work): string {
  const notes = run.journal.stage(stage.id)?.feedback ?? [];
  if (!notes.length) return '';
  const previous = readIfPresent(previousAnswerFile(run.journal.folder, stage.id));
  return [
    'You have worked on this before, and any files that you changed then are still changed.',
    previous && fenced('Your previous answer', previous),
    ...notes.map((note, index) => fenced(notes.length > 1 ? `Feedback ${index + 1}` : 'Feedback', note)),
    ANSWER_AGAIN,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** All that an agent needs to hear in the session in which it gave its answer. */
export function followUp(note: string): Prompt {
  return paragraphs(fenced('Feedback', note), ANSWER_AGAIN);
}
