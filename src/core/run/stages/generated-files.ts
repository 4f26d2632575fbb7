import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { describeError } from '../../errors';
import { isInside, posixRelative, readRange, realPath, unlessMissing, writeNew } from '../../files';
import type { Artifact } from '../../records/events';
import { describeArtifact } from '../../records/results';
import { listSome } from '../../text';
import type { Workspace } from '../../workspace/workspace';
import type { Work } from '../context';

const MB = 1024 * 1024;
const MOST = { files: 100, bytesEach: 50 * MB, bytesInAll: 200 * MB };
const EXCLUDED = /(^|\/)(\.crewplane|\.git|\.hg|\.svn|node_modules|__pycache__|\.venv|\.\w+_cache)(\/|$)/;

/** The paths that an answer lists under a "Generated Files" heading. */
function listedFiles(answer: string): string[] {
  const heading = /^ {0,3}#{1,6}[ \t]+generated files:?[ \t#]*\r?$/im.exec(answer);
  if (!heading) return [];
  const rest = answer.slice(heading.index + heading[0].length, heading.index + 100_000);
  const section = rest.slice(0, rest.search(/^ {0,3}#{1,6}[ \t]|$(?![\s\S])/m));
  const mentions = section.matchAll(
    /\]\(<?([^()<>\n]{1,500})>?\)|`([^`\n]{1,500})`|(?<![^\s*])([\w.~-]{0,200}\/[^\s`*]{1,300})/g,
  );
  return Array.from(mentions, (match) =>
    (match[1] ?? match[2] ?? match[3] ?? '').replace(/(:\d+|#L\d+|[.,;:])+$/, ''),
  ).filter((name) => path.extname(name));
}

async function generatedFiles({ run, tree }: Work, workspace: Workspace, answerFile: string): Promise<string[]> {
  if (workspace.kind === 'checkout') return workspace.changedFiles();
  if (!run.projectFolder.checkpoints?.repository) return [];
  // The list closes an answer, so a huge one need not be read whole.
  const { size } = fs.statSync(answerFile);
  const listed = new Set(
    listedFiles(readRange(answerFile, Math.max(0, size - MB), size).toString('utf8'))
      .flatMap((name) => [name, unescapeUrl(name)])
      .map((name) => posixRelative(workspace.folder, path.resolve(workspace.folder, name))),
  );
  const changes = listed.size ? await run.projectFolder.changesSince(tree) : [];
  return changes.map((change) => change.path).filter((file) => listed.has(file));
}

/** Keeps a copy of the files that a call made, beside its answer, until the stage's result is settled. */
export async function captureGenerated(work: Work, workspace: Workspace, answerFile: string): Promise<void> {
  await copyGenerated(work, workspace, answerFile).catch((error: unknown) => {
    const message = `The generated files could not all be kept: ${describeError(error)}`;
    work.run.journal.note('warning', 'artifact_capture_failed', message, work.stage.id);
  });
}

async function copyGenerated(work: Work, workspace: Workspace, answerFile: string): Promise<void> {
  const skipped: string[] = [];
  let [count, bytes] = [0, 0];
  for (const file of await generatedFiles(work, workspace, answerFile)) {
    const source = path.join(workspace.folder, file);
    const stats = unlessMissing(() => fs.lstatSync(source));
    if (!stats?.isFile() || EXCLUDED.test(file) || !isInside(workspace.folder, realPath(source))) continue;
    if (count >= MOST.files || stats.size > MOST.bytesEach || bytes + stats.size > MOST.bytesInAll) {
      skipped.push(file);
      continue;
    }
    [count, bytes] = [count + 1, bytes + stats.size];
    const content = fs.readFileSync(source);
    // Latin-1 gives every byte back as it was.
    const encoding = isUtf8(content) ? 'utf8' : 'latin1';
    const masked = work.run.project.masker.mask(content.toString(encoding));
    writeNew(path.join(generatedFolder(answerFile), file), Buffer.from(masked, encoding));
  }
  if (skipped.length)
    work.run.journal.note(
      'warning',
      'artifact_capture_partial',
      `Too many or too large to keep as generated files: ${listSome(skipped)}.`,
      work.stage.id,
    );
}

function asLinkTarget(file: string): string {
  return file.replace(/[ ()<>#?%]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function generatedFolder(outputFile: string): string {
  return path.join(path.dirname(outputFile), 'generated-file-sources', path.basename(outputFile, '.md'));
}

/** Moves the captured files of the stage's final answers to its results, and gives the section that links them. */
export function publishGenerated(
  { run, stage }: Work,
  calls: readonly { task: string; file: string }[],
): { artifacts: Artifact[]; section: string } {
  const { folder } = run.journal;
  const artifacts: Artifact[] = [];
  const links: string[] = [];
  for (const { task, file } of calls) {
    const source = generatedFolder(file);
    const target = path.join(folder.results, 'generated-files', stage.id, task);
    // A stage that was sent back has published before.
    if (fs.existsSync(target)) fs.rmSync(target, { recursive: true, force: true });
    if (!fs.existsSync(source)) continue;
    fs.cpSync(source, target, { recursive: true });
    for (const name of fs.readdirSync(source, { recursive: true, encoding: 'utf8' }).sort()) {
      if (!fs.statSync(path.join(source, name)).isFile()) continue;
      const artifact = describeArtifact(folder, 'generated_file', path.join(target, name));
      artifacts.push(artifact);
      links.push(`- [${task}/${name.replaceAll(path.sep, '/')}](${asLinkTarget(artifact.relative_path)})\n`);
    }
  }
  return { artifacts, section: links.length ? `## Generated Files\n\n${links.join('')}` : '' };
}
