import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import { append, fileSize, posixRelative, unlessMissing } from '../files';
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

/** Turning a long text into bytes all at once would hold it in memory twice. */
function slicesOf(text: string): string[] {
  const slices: string[] = [];
  for (let start = 0; start < text.length; ) {
    const splitsPair = /[\uD800-\uDBFF]/.test(text.charAt(start + SLICE_CHARS - 1));
    const end = start + SLICE_CHARS + (splitsPair ? 1 : 0);
    slices.push(text.slice(start, end));
    start = end;
  }
  return slices;
}

export function sha256OfAnswer(text: string): string {
  return slicesOf(text)
    .reduce((hash, slice) => hash.update(slice), createHash('sha256'))
    .digest('hex');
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
    for (const slice of small ? [pieces.join('')] : pieces.flatMap(slicesOf)) {
      append(descriptor, slice);
      hash.update(slice);
      size += Buffer.byteLength(slice);
    }
  } finally {
    fs.closeSync(descriptor);
  }
  return { kind, relative_path: path.basename(file), sha256: hash.digest('hex'), size_bytes: size };
}

function sha256OfFile(file: string, size: number): string {
  const hash = createHash('sha256');
  const descriptor = fs.openSync(file, 'r');
  try {
    const buffer = Buffer.allocUnsafe(Math.min(size + 1, SLICE_CHARS));
    for (let read = 1; read; hash.update(buffer.subarray(0, read))) read = fs.readSync(descriptor, buffer);
  } finally {
    fs.closeSync(descriptor);
  }
  return hash.digest('hex');
}

export function describeArtifact(folder: RunFolder, kind: Artifact['kind'], file: string): Artifact {
  const { size } = fs.statSync(file);
  return {
    kind,
    relative_path: posixRelative(folder.results, file),
    sha256: sha256OfFile(file, size),
    size_bytes: size,
  };
}

export function verifies(
  folder: RunFolder,
  { relative_path: name, size_bytes: size, sha256: hash }: Artifact,
): boolean {
  try {
    const file = folder.within('results', name);
    return fileSize(file) === size && sha256OfFile(file, size) === hash;
  } catch {
    return false;
  }
}

/** An agent can reach the records, so a result is checked whenever it is handed on. */
export function verifiedPath(folder: RunFolder, artifact: Artifact): string {
  if (verifies(folder, artifact)) return path.join(folder.results, artifact.relative_path);
  throw new UserError(
    `${artifact.relative_path} was changed or removed after its stage wrote it. Run again, and that stage will run too.`,
  );
}

export function readArtifact(folder: RunFolder, artifact: Artifact): string {
  return fs.readFileSync(verifiedPath(folder, artifact), 'utf8');
}

/** Takes files that no longer count out of the results, and keeps them in the stage's folder. */
export function retireArtifacts(folder: RunFolder, stage: string, artifacts: readonly Artifact[]): void {
  const version = path.join(folder.stage(stage), 'versions', String(Date.now()));
  for (const { relative_path: name } of artifacts) {
    const file = folder.within('results', name);
    const target = path.join(version, path.relative(folder.results, file));
    fs.mkdirSync(path.dirname(target), { recursive: true });
    unlessMissing(() => fs.renameSync(file, target));
  }
  // It names the hashes of the old files.
  fs.rmSync(folder.stageManifest(stage), { force: true });
}

export function copyArtifacts(from: RunFolder, to: RunFolder, artifacts: readonly Artifact[]): void {
  for (const { relative_path: name, kind } of artifacts) {
    const target = path.join(to.results, name);
    if (kind === 'generated_file') fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.copyFileSync(from.within('results', name), target, fs.constants.COPYFILE_FICLONE);
  }
}
