import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { execa } from 'execa';
import { UserError } from '../errors';
import { realPath } from '../files';
import { programToStart, START_OPTIONS } from '../process/start';

export interface GitOptions {
  cwd: string;
  env?: Record<string, string>;
  input?: string | Uint8Array;
  /** Exit codes, besides 0, that are answers rather than failures. */
  accept?: readonly number[];
}

export interface GitResult {
  code: number;
  stdout: Buffer;
  stderr: string;
}

/** Git is missing, does not run, or is too old. `reason` can follow "because". */
export class GitUnusable extends UserError {
  constructor(readonly reason = 'Git is not installed') {
    super(`This needs Git, but ${reason}. Install a current Git and try again.`);
  }
}

/** Git trusts no repository of another user's, since its settings can name programs to run. */
export class RepositoryRefused extends UserError {
  constructor(top: string) {
    super(
      `Git refuses the repository at ${top}, which belongs to another user. If you trust it, run: git config --global --add safe.directory "${top}"`,
    );
  }
}

/** Inside a Git hook these point at the user's own index and objects. */
const LOCATING =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|INDEX_VERSION|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX|NAMESPACE|EXTERNAL_DIFF|\w+_PATHSPECS)$/;

const ANY_FAILURE = Array.from({ length: 255 }, (_, index) => index + 1);

/**
 * Git runs after every stage and ends by itself, so it needs no watchdog. Ctrl-C does not reach it,
 * since a cancelled stage still needs its checkpoint.
 */
export async function runGit(
  args: readonly string[],
  { cwd, env, input, accept = [] }: GitOptions,
): Promise<GitResult> {
  const inherited = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATING.test(name))),
    LC_ALL: 'C',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
  };
  const program = programToStart('git', cwd, inherited);
  if (!program) throw new GitUnusable();
  const result = await execa(program, args, {
    ...START_OPTIONS,
    ...(input === undefined ? { stdin: 'ignore' } : { input }),
    cwd,
    env: { ...inherited, ...env },
    encoding: 'buffer',
    maxBuffer: Infinity,
    stripFinalNewline: false,
  });
  const { exitCode: code, signal } = result;
  if (code === undefined && !signal)
    throw result.code === 'ENOENT' && existsSync(cwd) ? new GitUnusable() : result.cause;
  const stderr = asBuffer(result.stderr).toString('utf8').slice(-4000);
  if (code === 0 || (code && accept.includes(code))) return { code, stdout: asBuffer(result.stdout), stderr };
  const subcommand = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
  throw new UserError(`git ${subcommand} failed: ${stderr.trim().split('\n').slice(-2).join(' ')}`);
}

function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export async function git(args: readonly string[], options: GitOptions): Promise<string> {
  return (await runGit(args, options)).stdout.toString('utf8').replace(/\n$/, '');
}

/** For output written with `-z`. */
export async function gitList(args: readonly string[], options: GitOptions): Promise<string[]> {
  return (await runGit(args, options)).stdout.toString('utf8').split('\0').slice(0, -1);
}

export function nulSeparated(entries: readonly string[]): string {
  return entries.map((entry) => `${entry}\0`).join('');
}

/** `minor` is that of the oldest Git 2 that will do. */
export async function requireGit(cwd: string, minor = 30): Promise<void> {
  const { stdout, stderr } = await runGit(['--version'], { cwd, accept: ANY_FAILURE });
  const [version, major, found] = /(\d+)\.(\d+)[.\d]*/.exec(stdout.toString('utf8')) ?? [];
  // Without the developer tools, the `git` of macOS is a stub that only says so.
  if (!version)
    throw new GitUnusable(`the 'git' on your PATH does not run (${stderr.trim().split('\n')[0] || 'no output'})`);
  if ((Number(major) - 2 || Number(found) - minor) < 0)
    throw new GitUnusable(`Git ${version} is older than 2.${minor}`);
}

export interface Repository {
  top: string;
  gitDir: string;
  commonDir: string;
  /** The project's place in it: empty, or ending in a slash. */
  prefix: string;
  /** Empty before the first commit. */
  head: string;
}

/** A folder that its enclosing repository ignores is not part of that repository. */
export async function findRepository(root: string): Promise<Repository | undefined> {
  const args = [
    'rev-parse',
    '--show-toplevel',
    '--git-dir',
    '--git-common-dir',
    '--show-prefix',
    '--verify',
    '-q',
    'HEAD',
  ];
  const { stdout, stderr } = await runGit(args, { cwd: root, accept: ANY_FAILURE });
  const [top = '', gitDir = '', commonDir = '', prefix = '', head = ''] = stdout.toString('utf8').split('\n');
  if (!commonDir) {
    if (stderr.includes('safe.directory')) throw new RepositoryRefused(/'(.*)'/.exec(stderr)?.[1] ?? root);
    if (!stderr.includes('not a git repository')) await requireGit(root);
    return undefined;
  }
  if (prefix && (await runGit(['check-ignore', '-q', '--', prefix], { cwd: top, accept: [1, 128] })).code === 0)
    return undefined;
  const from = realPath(root);
  return { top, gitDir: resolve(from, gitDir), commonDir: resolve(from, commonDir), prefix, head };
}

/** What differs between two commits of the project's own repository, as a unified diff. */
export function commitPatch(root: string, { before, after }: { before: string; after: string }): Promise<string> {
  return git(['diff-tree', '-r', '-p', '--no-renames', '--relative', '--end-of-options', before, after], { cwd: root });
}
