import { existsSync } from 'node:fs';
import { execa } from 'execa';
import { UserError } from '../errors';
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

export class GitMissing extends UserError {
  constructor() {
    super('This needs Git, which was not found. Install it and try again.');
  }
}

/** Inside a Git hook these point at the user's own index and objects. */
const LOCATING =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX|NAMESPACE|EXTERNAL_DIFF|\w+_PATHSPECS)$/;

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
  if (!program) throw new GitMissing();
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
    throw result.code === 'ENOENT' && existsSync(cwd) ? new GitMissing() : result.cause;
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
    '--path-format=absolute',
    '--show-toplevel',
    '--git-dir',
    '--git-common-dir',
    '--show-prefix',
    '--verify',
    '-q',
    'HEAD',
  ];
  const { code, stdout } = await runGit(args, { cwd: root, accept: [1, 128] });
  if (code === 128) return undefined;
  const [top = '', gitDir = '', commonDir = '', prefix = '', head = ''] = stdout.toString('utf8').split('\n');
  if (prefix && (await runGit(['check-ignore', '-q', '--', prefix], { cwd: top, accept: [1, 128] })).code === 0)
    return undefined;
  return { top, gitDir, commonDir, prefix, head };
}

/** What differs between two commits of the project's own repository, as a unified diff. */
export function commitPatch(root: string, { before, after }: { before: string; after: string }): Promise<string> {
  return git(['diff-tree', '-r', '-p', '--no-renames', '--relative', '--end-of-options', before, after], { cwd: root });
}
