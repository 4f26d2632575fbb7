import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { isInside, listFolder, realPath } from '../files';
import { type Checkout, type CheckoutNote, readNote, updateNote } from './checkout-note';
import { type GitOptions, git, gitList, nulSeparated } from './git';

/** Where agents keep a project's rules, provider and instructions. A plain `.env` is left to `.worktreeinclude`. */
const SETTINGS = [
  ...['.claude', 'CLAUDE.md', 'CLAUDE.local.md', '.mcp.json'],
  ...['.codex', '.agents', 'AGENTS.md', 'AGENTS.override.md'],
  ...['.gemini', 'GEMINI.md', '.geminiignore'],
  ...['.github/copilot', '.github/hooks', '.github/instructions', '.github/copilot-instructions.md'],
  ...['.opencode', 'opencode.json', 'opencode.jsonc'],
  ...['.kilo', '.kilocode', 'kilo.json', 'kilo.jsonc', '.kilocodeignore'],
  ...['.pi', '.ignore', '.rgignore'],
];
/** What agents and their tools fetch or note down in those folders. */
const BULK =
  /(^|\/)(\.git|node_modules|\.?venv|__pycache__|\.\w+\/(worktrees|sessions|projects|logs?|tmp|cache)|\.pi\/(npm|git))$/;
const MOST_BYTES = 16 << 20;

/** The files at `name` that are not `tracked`. Links are followed, since a relative one would lead nowhere in a checkout. */
function filesAt(top: string, name: string, tracked: Set<string>, above: string[] = []): string[] {
  if (tracked.has(name) || BULK.test(name) || !fs.existsSync(path.join(top, name))) return [];
  const stats = fs.statSync(path.join(top, name));
  if (!stats.isDirectory()) return stats.isFile() && stats.size <= MOST_BYTES ? [name] : [];
  const folder = realPath(path.join(top, name));
  if (isInside(folder, top) || above.includes(folder)) return [];
  return listFolder(folder).flatMap((each) => filesAt(top, `${name}/${each}`, tracked, [...above, folder]));
}

/** The user's own rules and provider for an agent must hold in a checkout too, whether Git ignores them or not. */
export async function copyAgentSettings(checkout: Checkout, prefix: string): Promise<void> {
  const { top, note } = checkout;
  const steps = prefix.split('/').filter(Boolean);
  const names = ['', ...steps.map((_, index) => `${steps.slice(0, index + 1).join('/')}/`)]
    // There they are the user's settings for every project, with their logins.
    .filter((folder) => path.resolve(note.top, folder) !== realPath(homedir()))
    .flatMap((folder) => SETTINGS.map((name) => folder + name))
    .filter((name) => fs.existsSync(path.join(note.top, name)));
  if (!names.length) return;
  const paths = names.map((name) => `:(literal)${name}`);
  const tracked = await gitList(['ls-tree', '-rz', '--name-only', 'HEAD', '--', ...paths], {
    cwd: note.top,
    accept: [128],
  });
  const lacking = names
    .flatMap((name) => filesAt(note.top, name, new Set(tracked)))
    .filter((file) => !fs.existsSync(path.join(top, file)) && isInside(realPath(top), realPath(path.join(top, file))));
  if (!lacking.length) return;
  for (const file of lacking)
    await fs.promises.cp(path.join(note.top, file), path.join(top, file), {
      dereference: true,
      mode: fs.constants.COPYFILE_FICLONE,
    });
  const shown = await gitList(['ls-files', '-z', '--others', '--exclude-standard', '--', ...paths], { cwd: top });
  if (shown.length) updateNote(checkout, { madeBySetup: [...new Set([...(note.madeBySetup ?? []), ...shown])] });
}

/** Those that a checkout was given and Git does not ignore, where nobody has changed them. */
export function stillAsCopied(folder: string, { top, madeBySetup = [] }: CheckoutNote): string[] {
  const read = (file: string): Buffer | undefined =>
    fs.existsSync(file) && fs.statSync(file).isFile() ? fs.readFileSync(file) : undefined;
  return madeBySetup.filter((file) => {
    const original = read(path.join(top, file));
    return original && read(path.join(folder, file))?.equals(original);
  });
}

export async function unstageCopied(note: CheckoutNote, options: GitOptions): Promise<void> {
  const copied = stillAsCopied(options.cwd, note).map((file) => `:(literal)${file}`);
  const args = ['reset', '--quiet', note.base, '--pathspec-from-file=-', '--pathspec-file-nul'];
  if (copied.length) await git(args, { ...options, input: nulSeparated(copied) });
}

/** Takes what a new checkout has already, and any link that led to it, out of an index of the user's changes. */
export async function leaveOutCopied(top: string, options: GitOptions): Promise<void> {
  const paths = (readNote(top)?.madeBySetup ?? []).flatMap((file) =>
    file.split('/').map((_, index, names) => names.slice(0, index + 1).join('/')),
  );
  if (paths.length)
    await git(['update-index', '--force-remove', '-z', '--stdin'], { ...options, input: nulSeparated(paths) });
}
