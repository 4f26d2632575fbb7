import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import { append, fileSize, posixRelative, unlessMissing } from '../files';
import { sha256 } from '../hash';
import type { Artifact } from './events';
import { localTime, type RunFolder } from './layout';

export interface Answer {
  agent: string;
  role: string;
  text: string;
}

const SLICE_CHARS = 1 << 20;

/** Each answer under its title, in pieces, so that a long one is not copied to be joined. */
export function titled(answers: readonly Answer[]): string[] {
  const shown = answers.filter(({ text }) => /\S/.test(text));
  return shown.flatMap((answer) => {
    const twins = shown.filter(({ agent, role }) => agent === answer.agent && role === answer.role);
    const title =
      shown.length === 1
        ? 'Output'
        : `${answer.agent} (${answer.role}${twins.length > 1 ? ` ${twins.indexOf(answer) + 1}` : ''})`;
    return [`## ${title}\n\n`, answer.text.trim(), '\n\n---\n\n'];
  });
}

export function resultPieces(stage: string, answers: readonly Answer[]): string[] {
  return [`# ${stage} Results\n\nGenerated: ${localTime()}\n\n`, ...titled(answers)];
}

export function writeArtifact(
  folder: RunFolder,
  stage: string,
  kind: 'output' | 'findings',
  pieces: readonly string[],
): Artifact {
  const file = folder.result(stage, kind);
  const hash = createHash('sha256');
  let size = 0;
  const descriptor = fs.openSync(file, 'w');
  try {
    const small = pieces.reduce((length, piece) => length + piece.length, 0) < SLICE_CHARS;
    for (const piece of small ? [pieces.join('')] : pieces) {
      for (let start = 0; start < piece.length; ) {
        const splitsPair = /[\uD800-\uDBFF]/.test(piece.charAt(start + SLICE_CHARS - 1));
        const end = start + SLICE_CHARS + (splitsPair ? 1 : 0);
        const bytes = Buffer.from(piece.slice(start, end));
        append(descriptor, bytes);
        hash.update(bytes);
        [size, start] = [size + bytes.length, end];
      }
    }
  } finally {
    fs.closeSync(descriptor);
  }
  return { kind, relative_path: path.basename(file), sha256: hash.digest('hex'), size_bytes: size };
}

export function describeArtifact(folder: RunFolder, kind: Artifact['kind'], file: string): Artifact {
  const bytes = fs.readFileSync(file);
  return { kind, relative_path: posixRelative(folder.results, file), sha256: sha256(bytes), size_bytes: bytes.length };
}

function verifiedBytes(folder: RunFolder, artifact: Artifact): Buffer | undefined {
  const file = folder.within('results', artifact.relative_path);
  const bytes = fileSize(file) === artifact.size_bytes ? unlessMissing(() => fs.readFileSync(file)) : undefined;
  return bytes && sha256(bytes) === artifact.sha256 ? bytes : undefined;
}

export function verifies(folder: RunFolder, artifact: Artifact): boolean {
  try {
    return verifiedBytes(folder, artifact) !== undefined;
  } catch {
    return false;
  }
}

/** An agent can reach the records, so a result is checked whenever it is handed on. */
export function readArtifact(folder: RunFolder, artifact: Artifact): string {
  const bytes = verifiedBytes(folder, artifact);
  if (!bytes)
    throw new UserError(
      `${artifact.relative_path} was changed or removed after its stage wrote it. Run again, and that stage will run too.`,
    );
  return bytes.toString('utf8');
}

export function copyArtifacts(from: RunFolder, to: RunFolder, artifacts: readonly Artifact[]): void {
  for (const { relative_path: name, kind } of artifacts) {
    const target = path.join(to.results, name);
    if (kind === 'generated_file') fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.copyFileSync(from.within('results', name), target, fs.constants.COPYFILE_FICLONE);
  }
}
