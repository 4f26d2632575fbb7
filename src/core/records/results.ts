import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import { append, fileSize, posixRelative, readChunks, readRange, unlessMissing } from '../files';
import { sha256OfFile } from '../hash';
import type { Artifact } from './events';
import { localTime, type RunFolder } from './layout';

/** Text, or a range of a file, which is copied without being held in memory. */
export type Piece = string | { file: string; start: number; end: number };

export interface Section {
  agent: string;
  role: string;
  body: Piece;
}

/** How much blank space is looked for at each end of an answer. */
const EDGE_BYTES = 65_536;

/** A file without the blank space around it. */
export function trimmed(file: string): Piece {
  const size = fs.statSync(file).size;
  const head = readRange(file, 0, Math.min(size, EDGE_BYTES)).toString('utf8');
  if (size <= EDGE_BYTES) return head.trim();
  const tail = readRange(file, size - EDGE_BYTES, size).toString('utf8');
  const start = Buffer.byteLength(head.slice(0, head.length - head.trimStart().length));
  return { file, start, end: size - Buffer.byteLength(tail.slice(tail.trimEnd().length)) };
}

/** Each answer under its title. */
export function titled(sections: readonly Section[]): Piece[] {
  const shown = sections.filter(({ body }) => body !== '');
  return shown.flatMap((section) => {
    const twins = shown.filter(({ agent, role }) => agent === section.agent && role === section.role);
    const title =
      shown.length === 1
        ? 'Output'
        : `${section.agent} (${section.role}${twins.length > 1 ? ` ${twins.indexOf(section) + 1}` : ''})`;
    return [`## ${title}\n\n`, section.body, '\n\n---\n\n'];
  });
}

export function resultPieces(stage: string, sections: readonly Section[]): Piece[] {
  return [`# ${stage} Results\n\nGenerated: ${localTime()}\n\n`, ...titled(sections)];
}

/** The answers in a result, without its titles, time and list of generated files. Any other text is one answer. */
export function answersIn(stage: string, result: string): string[] {
  const title = `# ${stage} Results\n\nGenerated: `;
  if (!result.startsWith(title)) return [result];
  const rule = '\n\n---\n\n';
  const body = result.slice(title.length).replace(/^.*\n*/, '');
  const lastRule = body.lastIndexOf(rule);
  const isClosing = lastRule !== -1 && /^(## Generated Files\n|$)/.test(body.slice(lastRule + rule.length));
  return (isClosing ? body.slice(0, lastRule) : body).split(
    /(?:^|\n\n---\n\n)## (?:Output|.+ \((?:executor|reviewer)(?: \d+)?\))\n\n/,
  );
}

export function writeArtifact(
  folder: RunFolder,
  stage: string,
  kind: 'output' | 'findings',
  pieces: readonly Piece[],
): Artifact {
  const file = folder.result(stage, kind);
  const hash = createHash('sha256');
  let size = 0;
  const descriptor = fs.openSync(file, 'w');
  try {
    for (const piece of pieces.every((each) => typeof each === 'string') ? [pieces.join('')] : pieces) {
      const chunks = typeof piece === 'string' ? [Buffer.from(piece)] : readChunks(piece.file, piece.start, piece.end);
      for (const chunk of chunks) {
        append(descriptor, chunk);
        hash.update(chunk);
        size += chunk.length;
      }
    }
  } finally {
    fs.closeSync(descriptor);
  }
  return { kind, relative_path: path.basename(file), sha256: hash.digest('hex'), size_bytes: size };
}

export function describeArtifact(folder: RunFolder, kind: Artifact['kind'], file: string): Artifact {
  const { size } = fs.statSync(file);
  return {
    kind,
    relative_path: posixRelative(folder.results, file),
    sha256: sha256OfFile(file),
    size_bytes: size,
  };
}

export function verifies(
  folder: RunFolder,
  { relative_path: name, size_bytes: size, sha256: hash }: Artifact,
): boolean {
  try {
    const file = folder.within('results', name);
    return fileSize(file) === size && sha256OfFile(file) === hash;
  } catch {
    return false;
  }
}

/** An agent can reach the records, so a result is checked whenever it is read. */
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
