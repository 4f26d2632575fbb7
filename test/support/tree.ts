import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { config, MAIN, Project, stage, workflow } from './project';

/** The bytes and permissions of every file and link below `folder`, by path. */
export function picture(folder: string, skipped = ['.git', '.crewplane'], prefix = ''): Record<string, string> {
  const files = {};
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const [file, name] = [path.join(folder, entry.name), prefix + entry.name];
    if (skipped.includes(entry.name)) continue;
    if (entry.isDirectory()) Object.assign(files, picture(file, skipped, `${name}/`));
    else if (entry.isSymbolicLink()) files[name] = `-> ${fs.readlinkSync(file)}`;
    else files[name] = `${(fs.statSync(file).mode & 0o777).toString(8)} ${fs.readFileSync(file, 'latin1')}`;
  }
  return files;
}

/** The files of a workflow whose stages follow one another, each with a shell script as its agent. */
export function chainOf(scripts, { settings = {}, front = {}, more = {} } = {}) {
  const ids = Object.keys(scripts);
  const agents = ids.map((id) => [id, `set -e; cat > "$OUTSIDE/${id}.prompt"; ${scripts[id]}\necho done`]);
  const nodes = ids.map((id, at) => stage(id, [id], { needs: ids.slice(Math.max(0, at - 1), at), ...more[id] }));
  return { [MAIN]: workflow(nodes, {}, front), '.crewplane/config.yml': config(Object.fromEntries(agents), settings) };
}

export const WORKSPACE = { workspace: { enabled: true } };

/** The same, with all stages in one worktree. */
export function inWorktree(scripts, worktree = {}, workspace = {}) {
  const front = { worktrees: { work: { kind: 'worktree', ...worktree } } };
  return chainOf(scripts, { front, settings: { workspace: { ...WORKSPACE.workspace, ...workspace } } });
}

export function checkoutsOf(project: Project) {
  return project
    .git('worktree', 'list', '--porcelain')
    .match(/(?<=^worktree ).*/gm)
    .slice(1);
}

/** A shell line that says `name` was reached, and waits until the test lets it go on. */
export function holdAt(name: string) {
  return `echo $$ > "$OUTSIDE/${name}.tmp"; mv "$OUTSIDE/${name}.tmp" "$OUTSIDE/${name}"; while [ -d "$OUTSIDE" ] && [ ! -e "$OUTSIDE/${name}.go" ]; do sleep 0.02; done`;
}

export async function succeeds(project: Project, args: string[], options = {}) {
  const result = await project.cli(args, options);
  assert.equal(result.code, 0, result.stderr);
  return result;
}

export async function fails(project: Project, args: string[], message: RegExp, options = {}) {
  const result = await project.cli(args, options);
  assert.equal(result.code, 1, result.stderr);
  assert.match(result.stderr, message);
  assert.doesNotMatch(result.stderr, /^\s+at /m);
  return result;
}

/** A project in which such a chain has run. */
export async function afterRun(files, scripts, { git = true, env = {} } = {}) {
  const project = new Project({ ...files, ...chainOf(scripts) }, { git });
  const before = picture(project.root);
  await succeeds(project, ['run'], { env });
  return { project, before, after: picture(project.root) };
}
