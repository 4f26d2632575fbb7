import * as path from 'node:path';
import { readChunks, readIfPresent } from '../../files';
import type { Artifact } from '../../records/events';
import type { RunFolder } from '../../records/layout';
import { readArtifact, verifiedPath, verifies } from '../../records/results';
import { MASK } from '../../secrets';
import { countCodePoints, fenced, formatCount, listSome } from '../../text';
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

function holdsMask(file: string): boolean {
  let end = '';
  for (const chunk of readChunks(file)) {
    const text = end + chunk.toString('latin1');
    if (text.includes(MASK)) return true;
    end = text.slice(-MASK.length);
  }
  return false;
}

function hidesSecret(run: Run, artifact: Artifact): boolean {
  return !artifact.literal_mask && holdsMask(verifiedPath(run.journal.folder, artifact));
}

/** For a stage during which nothing was masked. A mask in its results is only text, unless it may have been handed one. */
export function withLiteralMasks({ run, stage }: Work, artifacts: Artifact[]): Artifact[] {
  const { journal } = run;
  const hasMask = (artifact: Artifact): boolean =>
    artifact.kind !== 'generated_file' &&
    !artifact.literal_mask &&
    verifies(journal.folder, artifact) &&
    hidesSecret(run, artifact);
  const own = artifacts.filter(
    ({ kind, relative_path: name }) => kind !== 'generated_file' && holdsMask(journal.folder.within('results', name)),
  );
  if (!own.length) return artifacts;
  const wasHandedOne =
    journal.stage(stage.id)?.feedback.some((note) => note.includes(MASK)) ||
    [...journal.state.stages.values()].some(({ id, result }) => id !== stage.id && result?.artifacts.some(hasMask));
  return wasHandedOne
    ? artifacts
    : artifacts.map((each) => (own.includes(each) ? { ...each, literal_mask: true } : each));
}

/** The stages whose results `parts` hand on, as text or as a file, with a secret masked. */
export function maskedSources(run: Run, parts: readonly Part[]): string[] {
  return parts.flatMap((part) => {
    if (part.kind !== 'artifact' || /_(?:size|sha256)$/.test(part.name)) return [];
    const artifact = artifactOf(run, part.stage, part.name.startsWith('findings') ? 'findings' : 'output');
    return hidesSecret(run, artifact) ? [part.stage] : [];
  });
}

/** An agent is sent no secret that a file or a result happens to hold, and the user hears of it. */
function withoutSecrets({ run, stage }: Work, parts: readonly Part[], rendered: Prompt): Prompt {
  const sources = new Set<string>();
  const prompt = rendered.map((piece, index) => {
    const part = parts[index];
    if (!part || part.kind === 'env' || typeof piece !== 'string') return piece;
    if (part.kind === 'artifact') {
      if (piece.includes(MASK) && maskedSources(run, [part]).length) sources.add(`the result of '${part.stage}'`);
      return piece;
    }
    const file = part.kind === 'text' ? part.includedFrom : part.path;
    if (!file) return piece;
    const masked = run.project.masker.mask(piece);
    if (masked !== piece) sources.add(file);
    return masked;
  });
  if (sources.size) {
    const message = `The prompt has ${MASK} in place of a secret in ${listSome([...sources])}. If the agent needs it, pass it as {{env:NAME}}.`;
    run.journal.note('warning', 'secret_masked', message, stage.id);
  }
  return prompt;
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

export async function renderParts(work: Work, parts: readonly Part[]): Promise<Prompt> {
  const rendered = await Promise.all(parts.map((part) => renderPart(work, part)));
  return isAgentStage(work.stage) ? withoutSecrets(work, parts, rendered) : rendered;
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

function numbered(notes: readonly string[]): string[] {
  return notes.map((note, index) => fenced(notes.length > 1 ? `Feedback ${index + 1}` : 'Feedback', note));
}

/** What a stage that was sent back is told, after its own prompt. */
export function feedbackSection({ run, stage }: Work): string {
  const notes = run.journal.stage(stage.id)?.feedback ?? [];
  if (!notes.length) return '';
  const previous = readIfPresent(previousAnswerFile(run.journal.folder, stage.id));
  return [
    'You have worked on this before, and any files that you changed then are still changed.',
    previous && fenced('Your previous answer', previous),
    ...numbered(notes),
    ANSWER_AGAIN,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** All that an agent needs to hear in the session in which it gave its answer. */
export function followUp(notes: readonly string[]): Prompt {
  return paragraphs(...numbered(notes), ANSWER_AGAIN);
}
