import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { execaSync } from 'execa';
import { isInside, realPath, resolveFrom, withAncestors } from '../files';
import { sha256, sha256OfFile } from '../hash';
import { programToStart } from '../process/start';
import { HOME_FOLDER } from '../project';
import { importsIn } from './adapters/instructions';
import { variablesMatching } from './adapters/settings';
import { ifReadable, MOST_READ_BYTES, namedFiles, smallText, statsOf } from './named-files';
import type { Project } from './open-project';
import { BUILT_IN, isAcp, isCli, unwrapEnv } from './registry';
import type { Agent, Influences, Surroundings } from './types';

const MOST_INSTRUCTION_FILES = 500;
/** What a program of unknown make most likely goes by. */
const CUSTOMARY: Influences = { variables: /(^|_)(MODEL|BASE_URL|API_BASE)$/ };

function digestOf(file: string): string | undefined {
  const stats = statsOf(file);
  if (!stats?.isFile()) return undefined;
  return stats.size > MOST_READ_BYTES ? `${stats.size}@${stats.mtimeMs}` : ifReadable(() => sha256OfFile(file));
}

function programFiles({ root, agents }: Project, agent: Agent): string[] {
  const found = isCli(agent.adapter) ? agents.programOf(agent) : undefined;
  if (!found) return [];
  const file = realPath(found.file);
  // npm installs a small launcher, which may stay the same from one version to the next.
  const npmPackage = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0];
  const args = [...unwrapEnv(agent.fields.cli_cmd).command.slice(1), ...agent.fields.extra_args];
  return [file, ...(npmPackage ? [path.join(npmPackage, 'package.json')] : []), ...namedFiles(root, args)];
}

/** A config entry may start a known CLI without naming its kind. */
function influencesOn({ adapter, fields }: Agent, surroundings: Surroundings): Influences {
  const program = path.parse(unwrapEnv(fields.cli_cmd).command[0] ?? '').name;
  const known = adapter.influences
    ? adapter
    : Object.values(BUILT_IN).find((each) => isCli(each) && each.program === program);
  return known?.influences?.(surroundings) ?? CUSTOMARY;
}

function instructionFiles(root: string, home: string, named: readonly string[]): string[] {
  const found = new Set<string>();
  const add = (file: string): void => {
    if (found.size < MOST_INSTRUCTION_FILES && statsOf(file)) found.add(realPath(file));
  };
  for (const name of named) add(resolveFrom(root, name));
  for (const file of found) {
    if (statsOf(file)?.isDirectory()) {
      const entries = ifReadable(() => fs.readdirSync(file)) ?? [];
      for (const name of entries.filter((entry) => !entry.startsWith('.')).sort()) add(path.join(file, name));
    } else
      for (const name of importsIn(smallText(file)))
        add(path.resolve(path.dirname(file), name.startsWith('~') ? home + name.slice(1) : name));
  }
  return [...found];
}

/** Those of `files` that checkpoints hold. One that is not yet tracked counts, so that committing it changes nothing. */
function codeAmong(root: string, files: readonly string[]): Set<string> {
  const top = withAncestors(root).find((folder) => fs.existsSync(path.join(folder, '.git')));
  const near = files.filter((file) => isInside(top ?? root, file) && !isInside(path.join(root, HOME_FOLDER), file));
  if (!top || !near.length) return new Set(near.filter((file) => !path.basename(file).includes('.local.')));
  const git = programToStart('git', root, process.env);
  if (!git) return new Set();
  const args = ['--literal-pathspecs', 'ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...near];
  const env = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  const { stdout = '' } = execaSync(git, args, { cwd: root, env, reject: false });
  return new Set(stdout.split('\0').map((name) => path.resolve(root, name)));
}

/**
 * Changes when the agent's program, instructions or choice of model does, apart from files that are compared as code.
 * Where a file lies does not count. It may hold secrets, so it must not be stored as it is.
 */
export function agentFingerprint(project: Project, name: string): unknown[] {
  const agent = project.agents.get(name);
  if (agent.mock) return [];
  const root = realPath(project.root);
  const environment = project.agents.environmentOf(agent);
  const home = environment.HOME ?? homedir();
  const surroundings = { folders: withAncestors(root), home, environment, read: smallText };
  const { instructions = [], settings = [], variables } = influencesOn(agent, surroundings);

  const digests = new Map<string, string>();
  for (const file of [...programFiles(project, agent), ...instructionFiles(root, home, instructions)]) {
    const digest = digestOf(file);
    if (digest) digests.set(realPath(file), digest);
  }
  for (const { files, pick } of settings) {
    for (const file of files.map((each) => resolveFrom(root, each))) {
      const picked = pick(smallText(file));
      if (picked.length && !digests.has(realPath(file))) digests.set(realPath(file), sha256(JSON.stringify(picked)));
    }
  }
  const code = codeAmong(root, [...digests.keys()]);
  const outside = [...digests].flatMap(([file, digest]) => (code.has(file) ? [] : [digest]));
  const command = isAcp(agent) ? [agent.fields.cli_cmd] : [];
  return [...command, ...outside, ...(variables ? variablesMatching(variables, environment) : [])];
}
